"""Which project a signature is for.

A project is known by its repository's first commit, which no rebase, squash or fork
changes, and by its folder. A shallow clone lacks that commit, so `gz signers add`
notes it in the signers file.
"""

import re

from gzhooks.git.objects import history_missing
from gzhooks.git.run import git_line, is_shallow
from gzhooks.pipeline.events import ProjectIdentity
from gzhooks.signing.signers import Signers

_NOTE = "# This repository's first commit, for shallow clones: "
_NOTED = re.compile(rf"^{re.escape(_NOTE)}([0-9a-f]+)[ \t]*$", re.MULTILINE)


def identify(top: str, folder: str, commit: str, signers: Signers) -> ProjectIdentity:
    """The project as it is at this commit, which has this signers file."""
    if not is_shallow(top):
        return ProjectIdentity(_first_commit(top, commit), folder)
    noted = _NOTED.search(signers.text)
    if noted is None:
        raise history_missing("the first commit, by which signatures know a project")
    return ProjectIdentity(noted[1], folder)


def with_first_commit(top: str, text: str) -> str:
    """A signers file's text with a true note, if this clone can tell."""
    first = None if is_shallow(top) else _first_commit(top, "HEAD")
    if first is None:
        return text
    if _NOTED.search(text):
        return _NOTED.sub(_NOTE + first, text)
    return f"{_NOTE}{first}\n{text}"


def _first_commit(top: str, commit: str) -> str | None:
    return git_line(top, "rev-list", "--first-parent", "--max-parents=0", commit, "--")
