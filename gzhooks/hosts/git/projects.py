"""The projects of one repository. Its git hooks serve them all."""

import os

from gzhooks.git.run import git, records
from gzhooks.install.git_rules import has_our_rules


def project_roots(top: str) -> list[str]:
    """The projects whose `.gzkit/` git tracks."""
    files = records(git(top, "ls-files", "-z", "--", ":(glob)**/.gzkit/**"))
    folders = {os.fsdecode(b"/" + file).partition("/.gzkit/")[0] for file in files}
    return [os.path.normpath(top + folder) for folder in sorted(folders)]


def has_other_projects(top: str, root: str) -> bool:
    """Whether one besides `root` is still set up."""
    return any(has_our_rules(other) for other in project_roots(top) if other != root)
