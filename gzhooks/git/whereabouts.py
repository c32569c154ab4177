"""Where a project lies in its work tree, and where git keeps that work tree's data."""

import os
from typing import NamedTuple

from gzhooks.git.run import git, path_text

# `git rev-parse` echoes an option that it does not know. That keeps its answers apart,
# even if a path holds a line break.
_SEPARATOR = "--gzhooks-next"


class Whereabouts(NamedTuple):
    top: str
    # The project's folder from the top. It is empty, or ends in a slash.
    prefix: bytes
    index_file: str
    store: str
    git_folder: str
    hooks: str

    @property
    def folder(self) -> str:
        return path_text(self.prefix)


def find_whereabouts(root: str) -> Whereabouts:
    output = git(
        root,
        "rev-parse",
        *("--show-toplevel", _SEPARATOR),
        *("--show-prefix", _SEPARATOR),
        *("--git-path", "index", _SEPARATOR),
        *("--git-path", "objects", _SEPARATOR),
        *("--git-dir", _SEPARATOR),
        *("--git-path", "hooks", _SEPARATOR),
    )
    top, prefix, *paths, _ = os.fsdecode(output).split(f"\n{_SEPARATOR}\n")
    absolute = (os.path.join(root, path) for path in paths)
    return Whereabouts(top, os.fsencode(prefix), *absolute)
