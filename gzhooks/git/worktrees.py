"""The worktrees of a repository, and where a project and git's data lie in one."""

import os
import posixpath
import re
from typing import NamedTuple

from gzhooks.git.run import git, git_line, path_text, try_git

# `git rev-parse` repeats an option that it does not know. That keeps its answers apart,
# even if a path holds a line break.
_SEPARATOR = "--gzhooks-next"

# git before 2.36 has no `-z` here, so a path is all that comes before the next field.
_LISTED = re.compile(
    r"^worktree (.*?)\n(?:bare|HEAD \w+\n(?:branch refs/heads/([^\n]*)|detached))",
    re.DOTALL | re.MULTILINE,
)


class Location(NamedTuple):
    """Where a project lies in its work tree, and where git keeps that tree's data."""

    top: str
    # The project's folder from the top. It is empty, or ends in a slash.
    prefix: bytes
    # `sha1` or `sha256`.
    hash_name: str
    index_file: str
    # The folder of git's objects.
    store: str
    git_folder: str
    # The git folder that all worktrees share.
    common_folder: str
    hooks: str

    @property
    def folder(self) -> str:
        return path_text(self.prefix)

    @property
    def id_length(self) -> int:
        return 64 if self.hash_name == "sha256" else 40

    def name_of(self, path: str) -> bytes:
        """git's name, from the top, for a path from the project's root."""
        return posixpath.normpath(self.prefix + os.fsencode(path))

    def path_of(self, name: bytes) -> str:
        """The path from the project's root for git's name. It may start with `../`."""
        if name.startswith(self.prefix):
            return path_text(name.removeprefix(self.prefix))
        return "../" * self.prefix.count(b"/") + path_text(name)


class WorktreeEntry(NamedTuple):
    top: str
    branch: str | None


def find_location(root: str) -> Location:
    output = git(
        root,
        "rev-parse",
        *("--show-toplevel", _SEPARATOR),
        *("--show-prefix", _SEPARATOR),
        *("--show-object-format", _SEPARATOR),
        *("--git-path", "index", _SEPARATOR),
        *("--git-path", "objects", _SEPARATOR),
        *("--absolute-git-dir", _SEPARATOR),
        *("--git-common-dir", _SEPARATOR),
        *("--git-path", "hooks", _SEPARATOR),
    )
    top, prefix, hash_name, *paths, _ = os.fsdecode(output).split(f"\n{_SEPARATOR}\n")
    absolute = (os.path.join(root, path) for path in paths)
    return Location(top, os.fsencode(prefix), hash_name, *absolute)


def list_worktrees(root: str) -> list[WorktreeEntry]:
    """The repository's worktrees, the main one first. Some may have been deleted."""
    listing = try_git(root, "worktree", "list", "--porcelain") or b""
    return [
        WorktreeEntry(os.path.realpath(top), branch or None)
        for top, branch in _LISTED.findall(os.fsdecode(listing))
    ]


def main_worktree(root: str) -> str | None:
    """The main worktree's folder, if `root` is the top of a linked worktree."""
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
    """git's names for the linked worktrees that share this git folder."""
    folder = os.path.join(common_folder, "worktrees")
    return list(map(_as_text, os.listdir(folder))) if os.path.isdir(folder) else []


def _as_text(name: str) -> str:
    """A worktree's name as it is stored: each byte that is not UTF-8 becomes U+FFFD."""
    return os.fsencode(name).decode(errors="replace")
