"""Reads what a shell command would do, without running it.

`walk` is the way in. `syntax` cuts the script into simple commands, and `walk` follows
them in order, keeping the folder and the variables in a `Shell`. `words` expands each
command's words, and `wrappers` takes off programs such as `env`. Then `file_programs`,
`git`, `gz` or `bypasses` says which `effects` the program has with those arguments.
`powershell` is the way in for PowerShell, and finds only acts, not changes to files.

Text that only running could tell is `UNKNOWN`, and a path that holds it has no effect.
So the reader may miss a write, but does not make one up.
"""

import os
import time
from collections.abc import Iterable

from msgspec import Struct

# Marks the text in a word that only running the command would tell.
# No real argument holds a NUL.
UNKNOWN = "\0"
PATIENCE_SECONDS = 2.0
_LONGEST_VALUE = 4096  # Or `a=$a$a`, repeated, would fill the memory.


class LimitReached(Exception):
    """The command nests too deeply, or takes too long to read."""


class Invocation(Struct, frozen=True):
    """A program that is started. Only git's arguments are kept."""

    folder: str
    argv: tuple[str, ...]


class Shell(Struct):
    """What the reader knows of the shell at one point in a script."""

    cwd: str
    deadline: float
    variables: dict[str, str] = {}
    exported: set[str] = set()
    # The stack of `pushd`.
    pushed: list[str] = []
    # The folders that a `mkdir` earlier in the command would make.
    made_folders: set[str] = set()
    # The programs so far, but for those that only change the files that they name.
    started: list[Invocation] = []

    @classmethod
    def start(cls, cwd: str) -> "Shell":
        shell = cls(cwd, deadline=time.monotonic() + PATIENCE_SECONDS)
        shell.export("HOME", os.path.expanduser("~"))
        return shell

    def fork(self) -> "Shell":
        """A subshell: the same disk, and its own copy of everything else."""
        return Shell(
            self.cwd,
            self.deadline,
            self.variables.copy(),
            self.exported.copy(),
            self.pushed.copy(),
            self.made_folders,
            self.started,
        )

    def note_start(self, *argv: str) -> None:
        """Record that a program starts here, for a later commit or push to know of."""
        self.started.append(Invocation(self.cwd, argv))

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise LimitReached

    def value(self, name: str) -> str:
        value = self.cwd if name == "PWD" else self.variables.get(name, UNKNOWN)
        return value if len(value) <= _LONGEST_VALUE else UNKNOWN

    def export(self, name: str, value: str) -> None:
        self.variables[name] = value
        self.exported.add(name)

    def environment(self) -> dict[str, str]:
        variables = self.variables.items()
        return {name: value for name, value in variables if name in self.exported}

    def path(self, word: str) -> str | None:
        """The absolute path that a word names, if it can be known.

        `..` is kept: it may follow a symlink.
        """
        path = os.path.join(self.cwd, word)
        return path if word and UNKNOWN not in path else None

    def paths(self, words: Iterable[str]) -> list[str]:
        return [path for path in map(self.path, words) if path]

    def change_folder(self, word: str) -> None:
        path = self.path(word or ".")
        self.cwd = os.path.normpath(path) if path else UNKNOWN

    def pop_folder(self) -> None:
        self.cwd = self.pushed.pop() if self.pushed else UNKNOWN

    def is_folder(self, path: str) -> bool:
        return os.path.normpath(path) in self.made_folders or os.path.isdir(path)
