"""The files of spare copies, in git's folder."""

import hashlib
import os
from contextlib import suppress
from glob import escape, glob
from pathlib import Path

import msgspec

from gzhooks import disk
from gzhooks.config.locate import climb
from gzhooks.git.checkouts import linked_name, linked_names


class Copy(msgspec.Struct, frozen=True, omit_defaults=True):
    """An event, and where it was last seen."""

    obpi_id: str
    payload_hash: str
    line: str
    branch: str | None
    # A commit that does not hold the event, and nor does any before it.
    base: str | None
    # Without this, the branch goes by its name.
    branch_id: str | None = None
    # If a detached HEAD was being rebased, the commit that it came from.
    rebased_from: str | None = None
    # A commit that git has abandoned may hold the event, as after an aborted rebase.
    # So the event counts as committed only if a ref leads to it.
    needs_a_ref: bool = False
    # The content of the evidence file that the event cites, if it cites one.
    evidence_file: str = ""


class ChainFields(msgspec.Struct, frozen=True):
    """What names an event and places it in its chain."""

    id: str = ""
    event_id: str = ""
    payload_hash: str = ""
    prev: str | None = None
    revision: int = 0
    ts: str = ""


def chain_fields(line: str | bytes) -> ChainFields:
    """An empty one, if the line is not an event."""
    try:
        return msgspec.json.decode(line, type=ChainFields)
    except (ValueError, RecursionError):
        return ChainFields()


class CopyFiles:
    """The files of one project's spare copies, as one worktree uses them.

    Each worktree writes a file of its own. They are all in the git folder that
    worktrees share, so a removed worktree leaves its file, for any other to take over.
    """

    def __init__(self, root: str, git_folder: str) -> None:
        folder, linked = copies_folder(git_folder), linked_name(git_folder)
        # One worktree can hold several projects, so a name has this one's place.
        place = hashlib.sha256(os.fsencode(place_in_worktree(root))).hexdigest()[:12]

        def file_of(worktree: str | None) -> str:
            suffix = f"-{worktree}" if worktree else ""
            return os.path.join(folder, f"pending-{place}{suffix}.jsonl")

        self._own = file_of(linked)
        of_linked = glob(os.path.join(escape(folder), f"pending-{place}-*.jsonl"))
        left_over = set(of_linked)
        if left_over:
            left_over -= set(map(file_of, linked_names(os.path.dirname(folder))))
        # This is where 0.2.0 and 0.1.0 kept a linked worktree's.
        self._older = os.path.join(git_folder, "gzhooks", f"pending-{place}.jsonl")
        paths = [*sorted(left_over), self._older, self._own]
        self._held = {path: _read(path) for path in dict.fromkeys(paths)}

    @property
    def copies(self) -> list[Copy]:
        return [copy for copies in self._held.values() for copy in copies]

    def save(self, copies: list[Copy]) -> None:
        """Make these the copies. One that a removed worktree left stays in its file."""
        wanted = set(copies)
        others = {
            path: [copy for copy in held if copy in wanted and path != self._older]
            for path, held in self._held.items()
            if path != self._own
        }
        elsewhere = {copy for held in others.values() for copy in held}
        # This comes first, so that a copy which moves here is never in neither file.
        self._write(self._own, [copy for copy in copies if copy not in elsewhere])
        for path, held in others.items():
            self._write(path, held)

    def _write(self, path: str, copies: list[Copy]) -> None:
        if copies == self._held[path]:
            return
        if copies:
            disk.replace(path, msgspec.json.Encoder().encode_lines(copies))
        else:
            Path(path).unlink(missing_ok=True)
        self._held[path] = copies


def copies_folder(git_folder: str) -> str:
    """The folder of all spare copies, from a worktree's own git folder."""
    if linked_name(git_folder):
        git_folder = os.path.dirname(os.path.dirname(git_folder))
    return os.path.join(git_folder, "gzhooks")


def place_in_worktree(root: str) -> str:
    return os.path.relpath(root, climb(root)[-1])


def _read(path: str) -> list[Copy]:
    copies = []
    with suppress(FileNotFoundError), open(path, "rb") as file:
        for line in file:
            with suppress(ValueError):
                copies.append(msgspec.json.decode(line, type=Copy))
    return copies
