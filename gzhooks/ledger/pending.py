"""A spare copy of each event, kept in the worktree's git folder until it is committed.

pre-commit's rollback, `git checkout -- .` and `git reset --hard` all discard
uncommitted ledger lines. Before a command writes, `restore` sorts the copies:

    in the ledger, and committed      forgotten
    in the ledger, not committed      kept, as now belonging to this branch
    gone, but in a commit             forgotten
    gone, but in a stash              kept, until the stash is popped or dropped
    gone from this branch             put back
    gone from another branch          kept for that branch

A caller that keeps or restores copies holds the ledger's lock.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

import msgspec
from msgspec.structs import replace

from gzhooks import disk
from gzhooks.config.layout import Project
from gzhooks.config.locate import climb
from gzhooks.errors import Tell
from gzhooks.git.run import git_folder, head_and_branch, is_ancestor
from gzhooks.ledger.append import append
from gzhooks.ledger.committed import added_lines, stash_commits
from gzhooks.ledger.fold import Fold, fold
from gzhooks.pipeline.events import Event, encode
from gzhooks.text import counted, listed


class Copy(msgspec.Struct, frozen=True):
    obpi_id: str
    payload_hash: str
    line: str
    branch: str | None
    # A commit that does not hold the event, and nor does any before it.
    base: str | None


class Pending:
    """The copies, the branch and the commit, during one hold of the lock."""

    def __init__(self, project: Project, path: str | None = None) -> None:
        """`path` is `copies_path`, for a caller that has asked git for it already."""
        self._project = project
        self._path = path or copies_path(project.root, git_folder(project.root))
        self._copies = _read(self._path) if self._path else []

    @cached_property
    def _head_and_branch(self) -> tuple[str | None, str | None]:
        return head_and_branch(self._project.root)

    @property
    def head(self) -> str | None:
        return self._head_and_branch[0]

    @property
    def _branch(self) -> str | None:
        return self._head_and_branch[1]

    def keep(self, events: list[Event]) -> None:
        copies = list(self._copies)
        for event in events:
            line = encode(event).decode().strip()
            copies.append(
                Copy(event.id, event.payload_hash, line, self._branch, self.head)
            )
        self._save(copies)

    def completed(self) -> list[str]:
        """The OBPIs whose completion is recorded on this branch, but not committed."""
        ours = [copy for copy in self._copies if copy.branch == self._branch]
        return [copy.obpi_id for copy in ours if '"pipeline-completed"' in copy.line]

    def lines(self) -> bytes:
        """This branch's copies, as a ledger."""
        ours = [copy for copy in self._copies if copy.branch == self._branch]
        return "".join(copy.line + "\n" for copy in ours).encode()

    def restore(self, tell: Tell) -> None:
        """Put back what this branch lost, and forget what is committed."""
        if self._copies:
            self.restore_and_fold(tell)

    def restore_and_fold(self, tell: Tell, want: Collection[str] = ()) -> Fold:
        """The same, for a caller that needs the fold that restoring takes anyway."""
        want = {*want, *(copy.obpi_id for copy in self._copies)}
        folded = fold(self._project, want)
        in_ledger = {
            entry.event.payload_hash
            for history in folded.histories.values()
            for entry in history.entries
        }
        present = [copy for copy in self._copies if copy.payload_hash in in_ledger]
        gone = [
            copy
            for copy in self._copies
            if copy.payload_hash not in in_ledger and self._is_from_here(copy)
        ]

        # Every branch is searched only for what has gone, since that can take a while.
        holders = self._holders(gone, "--all", "--reflog")
        lost = [copy for copy in gone if copy.line not in holders]
        self._put_back(lost, tell)
        self._tidy(present, self._committed(present, holders))
        return fold(self._project, want) if lost else folded

    def elsewhere(self) -> list[str]:
        """What to tell the user of events that git discarded on other branches."""
        here = (self._branch, None)
        copies = [copy for copy in self._copies if copy.branch not in here]
        holders = self._holders(copies, "--all", "--reflog")
        notices = [
            f"Uncommitted events of {copy.obpi_id} were recorded on the branch "
            f"{copy.branch}. Repair there."
            for copy in copies
            if copy.line not in holders
        ]
        return list(dict.fromkeys(notices))

    def _is_from_here(self, copy: Copy) -> bool:
        if self._branch or copy.branch:
            return copy.branch == self._branch
        # A detached HEAD has no name, so it counts as the same one for as long as it
        # builds on the same commit.
        return is_ancestor(self._project.root, copy.base or "HEAD", "HEAD")

    def _holders(self, copies: list[Copy], *revisions: str) -> dict[str, set[str]]:
        """For each of the copies' lines that git has, the commits that added it."""
        wanted = {copy.line for copy in copies}
        holders = defaultdict(set)
        for base in {copy.base for copy in copies}:
            since_base = [*revisions, f"^{base}"] if base else revisions
            for commit, line in added_lines(self._project, *since_base):
                text = line.decode(errors="replace")
                if text in wanted:
                    holders[text].add(commit)
        return holders

    def _committed(self, present: list[Copy], holders: dict[str, set[str]]) -> set[str]:
        """The lines that a commit holds. `holders` are those of the lines that went."""
        # Until HEAD moves, no commit can have taken a line in.
        older = [copy for copy in present if copy.base != self.head]
        committed = set(self._holders(older, "HEAD"))
        if holders:
            stashes = stash_commits(self._project)
            committed.update(line for line in holders if holders[line] - stashes)
        return committed

    def _put_back(self, lost: list[Copy], tell: Tell) -> None:
        lines = defaultdict(list)
        for copy in lost:
            lines[copy.obpi_id].append(copy.line.encode() + b"\n")
        for obpi_id in lines:
            for notice in append(self._project, obpi_id, lines[obpi_id]):
                tell(notice)
        if lost:
            count, obpis = counted(len(lost), "uncommitted event"), listed(list(lines))
            tell(f"Restored {count} of {obpis} that had gone from the ledger.")

    def _tidy(self, present: list[Copy], committed: set[str]) -> None:
        in_ledger = set(present)
        kept = []
        for copy in self._copies:
            if copy.line in committed:
                continue
            if copy in in_ledger:
                # Uncommitted lines travel with a switch of branch, and so must copies.
                copy = replace(copy, branch=self._branch, base=self.head)
            kept.append(copy)
        # If this fails, the old list is still right, only longer.
        with suppress(OSError):
            self._save(kept)

    def _save(self, copies: list[Copy]) -> None:
        if self._path and copies != self._copies:
            disk.replace(self._path, msgspec.json.Encoder().encode_lines(copies))
            self._copies = copies


def copies_path(root: str, folder: str | None) -> str | None:
    """`folder` is the worktree's git folder, or None outside a repository."""
    if folder is None:
        return None
    # One worktree can hold several projects, so the name comes from this one's place.
    place = os.path.relpath(root, climb(root)[-1])
    name = hashlib.sha256(os.fsencode(place)).hexdigest()[:12]
    return os.path.join(folder, "gzhooks", f"pending-{name}.jsonl")


def _read(path: str) -> list[Copy]:
    copies = []
    with suppress(FileNotFoundError), open(path, "rb") as file:
        for line in file:
            with suppress(ValueError):
                copies.append(msgspec.json.decode(line, type=Copy))
    return copies
