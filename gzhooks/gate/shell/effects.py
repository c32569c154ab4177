"""What a command can do that the gate has a rule for. Every path is absolute."""

from msgspec import Struct

from gzhooks.gate.shell import Invocation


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
    """An effect other than a change to a file, on the project that holds `folder`."""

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


class RunGz(Act, frozen=True):
    """Any of our commands."""


class SkipHooks(Act, frozen=True):
    by: str


class Waive(Act, frozen=True):
    """A commit with an `OBPI-Waiver:` trailer."""


class GiveAttestation(Act, frozen=True):
    """Attests, by `gz done`, `gz obpi attest` or a host's own form of those."""


class GiveRejection(Act, frozen=True):
    """Sends work back, by `gz reject`."""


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
