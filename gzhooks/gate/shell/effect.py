"""What a command can do that the gate has a rule for. Every path is absolute."""

import os
import time
from collections.abc import Iterable

from msgspec import Struct

# Marks the text in a word that only running the command would tell.
# No real argument holds a NUL.
UNKNOWN = "\0"

PATIENCE_SECONDS = 2.0
DEEPEST = 40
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
        return {
            name: value
            for name, value in self.variables.items()
            if name in self.exported
        }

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

    def is_folder(self, path: str) -> bool:
        return os.path.normpath(path) in self.made_folders or os.path.isdir(path)


class Write(Struct, frozen=True):
    """Opens a file for writing, so it goes through a symlink."""

    path: str


class Replace(Struct, frozen=True):
    """Puts a new entry at the path, so it replaces a symlink and not its target."""

    path: str


class Remove(Struct, frozen=True):
    path: str


class RemoveTracked(Remove, frozen=True):
    """Removes the file from the disk and from git's index."""


class Restore(Replace, frozen=True):
    """Makes the file as it is in the revision `source`, which may lack it."""

    source: str


class Act(Struct, frozen=True):
    """Something that a command does to the project, if any, that holds `folder`."""

    folder: str


class CommitOrPush(Act, frozen=True):
    """A git command that runs our hooks."""

    # The programs that the command starts before it.
    earlier: tuple[Invocation, ...]


class Push(CommitOrPush, frozen=True):
    options: tuple[str, ...]
    # The remote, and then the refspecs.
    operands: tuple[str, ...]


class MakeCommit(CommitOrPush, frozen=True):
    """A commit, with what it takes in beyond what is staged already."""

    # Whether it takes every tracked file, as with `-a`.
    all_tracked: bool
    pathspecs: tuple[str, ...]
    # Whether it leaves out all but the pathspecs, as it does without `--include`.
    only_pathspecs: bool


class SkipHooks(Act, frozen=True):
    by: str


class Waive(Act, frozen=True):
    """A commit with an `OBPI-Waiver:` trailer."""


class GiveAttestation(Act, frozen=True):
    """Attests, by `gz done`, `gz obpi attest` or a host's own form of those."""


class NeedsAHuman(Act, frozen=True):
    """One of our commands on which a human decides."""

    # What it does, as a sentence with no full stop.
    what: str


class Unhook(Act, frozen=True):
    """Turns hooks off for good."""

    # The subject of a sentence.
    by: str


class Allow(Act, frozen=True):
    """Writes these Allowed Paths in a brief."""

    patterns: tuple[str, ...]


class Enter(Act, frozen=True):
    """Starts or reopens a run, which may take its scope from the brief."""

    # Empty if the command leaves the id out.
    obpi: str
    reopens: bool


class TooIntricate(Act, frozen=True):
    """The reader gave up, so the rest of the command is unread."""


FileEffect = Write | Replace | Remove
Effect = FileEffect | Act
