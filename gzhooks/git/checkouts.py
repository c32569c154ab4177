"""The worktrees of one repository."""

import os
import re
from typing import NamedTuple

from gzhooks.git.run import git_line, try_git

# git before 2.36 has no `-z` here, so a path is all that comes before the next field.
_LISTED = re.compile(
    r"^worktree (.*?)\n(?:bare|HEAD \w+\n(?:branch refs/heads/([^\n]*)|detached))",
    re.DOTALL | re.MULTILINE,
)


class Checkout(NamedTuple):
    top: str
    branch: str | None


def list_checkouts(root: str) -> list[Checkout]:
    """The main one comes first. A folder may have been deleted since."""
    listing = try_git(root, "worktree", "list", "--porcelain") or b""
    return [
        Checkout(os.path.realpath(top), branch or None)
        for top, branch in _LISTED.findall(os.fsdecode(listing))
    ]


def main_checkout(root: str) -> str | None:
    """For a linked worktree, the folder whose local files a host also loads."""
    if not os.path.isfile(os.path.join(root, ".git")):
        return None
    question = ("rev-parse", "--path-format=absolute", "--git-common-dir")
    folder, git_folder = os.path.split(git_line(root, *question) or "")
    return folder if git_folder == ".git" else None


def linked_name(git_folder: str | None) -> str | None:
    """git's name for the worktree with this git folder. The main one has none."""
    if git_folder is None:
        return None
    parent, name = os.path.split(git_folder)
    is_linked = os.path.basename(parent) == "worktrees" and name != ".git"
    return _as_text(name) if is_linked else None


def linked_names(common_folder: str) -> list[str]:
    """The same for each linked worktree, from the git folder that they share."""
    folder = os.path.join(common_folder, "worktrees")
    return list(map(_as_text, os.listdir(folder))) if os.path.isdir(folder) else []


def _as_text(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
