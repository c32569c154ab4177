"""Where a hook runner or a CI job installs gzhooks from: a git URL, and a commit."""

import os
from typing import NamedTuple

from gzhooks.errors import GzError
from gzhooks.git.run import run_git
from gzhooks.text import one_line, output_text


class Origin(NamedTuple):
    url: str
    rev: str


def origin_at(url: str) -> Origin:
    """The repository, pinned to the commit that its default branch has now."""
    url = os.path.abspath(url) if os.path.isdir(url) else url.removeprefix("git+")
    done = run_git(".", "ls-remote", "--", url, "HEAD")
    if done.returncode or not done.stdout:
        said = output_text(done.stderr).strip().partition("\n")[0]
        why = said or "it has no commits"
        message = f"Cannot read the git repository {one_line(url)}: {why}"
        hint = "Give --repo the URL that gzhooks is cloned from."
        raise GzError("BAD_REPO", message, hint)
    return Origin(url, done.stdout.split()[0].decode())
