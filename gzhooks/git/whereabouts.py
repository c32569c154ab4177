"""Where a project lies in its work tree, and where git keeps that work tree's data."""

import os
import posixpath
from typing import NamedTuple

from gzhooks.git.run import git, path_text

# `git rev-parse` echoes an option that it does not know. That keeps its answers apart,
# even if a path holds a line break.
_SEPARATOR = "--gzhooks-next"


class Whereabouts(NamedTuple):
    top: str
    # The project's folder from the top. It is empty, or ends in a slash.
    prefix: bytes
    # `sha1` or `sha256`.
    hash_name: str
    index_file: str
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
        """The reverse of `name_of`. A path outside the project starts with `../`."""
        if name.startswith(self.prefix):
            return path_text(name.removeprefix(self.prefix))
        return "../" * self.prefix.count(b"/") + path_text(name)


def find_whereabouts(root: str) -> Whereabouts:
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
    return Whereabouts(top, os.fsencode(prefix), hash_name, *absolute)
