"""A spare copy of each event, kept in git's folder until it is committed.

pre-commit's rollback, `git reset --hard` and `git rebase --abort` all discard
uncommitted ledger lines. Before a command writes, `restore` sorts the copies:

    in the ledger, and committed       forgotten
    in the ledger, not committed       kept, as now belonging to this place
    gone from another place            kept for that place
    gone, but in a commit              forgotten
    gone, but in a stash               kept, until the stash is popped or dropped
    gone, and its predecessor too      kept, until that is back
    gone otherwise                     put back

A rebase may yet be aborted, so its commits count only once a ref leads to them.
`place.py` says what a place is, and `stranded.py` finds what is left waiting.

A caller that keeps or restores copies holds the ledger's lock.
"""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gzhooks.config.layout import Project
from gzhooks.disk import read_file
from gzhooks.errors import Tell
from gzhooks.git.branches import BranchIds, find_folder_and_head
from gzhooks.ledger.append import append
from gzhooks.ledger.copies import Copy, CopyFiles, chain_fields
from gzhooks.ledger.evidence import cited_file
from gzhooks.ledger.fold import Fold, fold
from gzhooks.ledger.missing import NAMED_REFS, holders, sort_missing
from gzhooks.ledger.place import Place
from gzhooks.pipeline.events import Event, StageCompleted, encode
from gzhooks.text import counted, listed

if TYPE_CHECKING:
    from gzhooks.git.repository import Repository


class Pending:
    """The copies and the place, during one hold of the lock."""

    def __init__(
        self, project: Project, repository: "Repository | None" = None
    ) -> None:
        """An open `repository` saves asking git again."""
        self._project, self._repository = project, repository
        if repository:
            folder, head = repository.git_folder, repository.head()
        else:
            folder, head = find_folder_and_head(project.root)
        self._files = CopyFiles(project.root, folder) if folder else None
        self.copies = self._files.copies if self._files else []
        ids = repository.branch_ids if repository else BranchIds(project.root)
        self.place = Place(project.root, self.copies, ids, head)

    @property
    def head(self) -> str | None:
        return self.place.head.commit

    def keep(self, events: list[Event]) -> None:
        self._add([self._with_evidence(event) for event in events])

    def _with_evidence(self, event: Event) -> Copy:
        """The event's copy, which also holds any evidence file that it cites."""
        copy = _copy_of(encode(event).decode().strip(), self.head)
        path = cited_file(event.evidence) if isinstance(event, StageCompleted) else None
        content = read_file(self._project.root, path) if path else None
        return replace(copy, evidence_file=(content or b"").decode())

    def evidence_files(self) -> list[bytes]:
        """The content of each evidence file that has a copy."""
        return [
            copy.evidence_file.encode() for copy in self.copies if copy.evidence_file
        ]

    def keep_committed(self, event: Event, line: bytes) -> None:
        """Such an event needs a copy only if its commit is part of a rebase."""
        if not self.place.head.is_rebasing:
            return
        # A commit from before its predecessor cannot hold the event.
        bases = (copy.base for copy in self.copies if copy.payload_hash == event.prev)
        self._add([_copy_of(line.decode().strip(), next(bases, None))])

    def keep_claimed(self, lines: list[str]) -> None:
        """Keep copies of lines that were brought here from wherever git left them."""
        claimed = [_copy_of(line, self.head) for line in lines]
        self._add([replace(copy, needs_a_ref=True) for copy in claimed])

    def forget(self, lines: Collection[str]) -> None:
        self._save([copy for copy in self.copies if copy.line not in lines])

    def completed(self) -> list[str]:
        """The OBPIs whose completion is recorded in this place, but not committed."""
        ours = [copy for copy in self.copies if self.place.owns(copy)]
        if ours and self.place.head.is_rebasing:
            # Only a copy that one of the rebase's commits holds has an older base.
            ours = [copy for copy in ours if copy.base == self.head]
        return [copy.obpi_id for copy in ours if '"pipeline-completed"' in copy.line]

    def lines(self) -> bytes:
        """This place's copies, as a ledger."""
        ours = [copy for copy in self.copies if self.place.owns(copy)]
        return "".join(copy.line + "\n" for copy in ours).encode()

    def restore(self, tell: Tell) -> None:
        """Put back what this place lost, and forget what is committed."""
        if self.copies:
            self.restore_and_fold(tell)

    def restore_and_fold(self, tell: Tell, want: Collection[str] = ()) -> Fold:
        """The same, for a caller that needs the fold that restoring takes anyway."""
        want = {*want, *(copy.obpi_id for copy in self.copies)}
        folded = fold(self._project, want)
        times = times_by_hash(folded)
        present = [copy for copy in self.copies if self._is_present(copy, times)]
        gone = [
            copy
            for copy in self.copies
            if copy.payload_hash not in times and self.place.owns(copy)
        ]

        # Every branch is searched only for what has gone, since that can take a while.
        missing = sort_missing(self._project, self.place, gone, set(times))
        self._put_back(missing.lost, tell)
        self._tidy(present + missing.lost, missing.committed)
        return fold(self._project, want) if missing.lost else folded

    def _is_present(self, copy: Copy, times: dict[str, str]) -> bool:
        if copy.payload_hash not in times:
            return False
        # The same command on two branches gives one hash, and each branch needs its
        # own copy. Only the time tells the two apart.
        is_that_line = chain_fields(copy.line).ts == times[copy.payload_hash]
        return is_that_line or self.place.owns(copy)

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

    def _tidy(self, present: list[Copy], gone_but_committed: list[Copy]) -> None:
        in_history = self._in_history(present)
        committed = {*gone_but_committed, *self._safe(in_history)}
        staying = [copy for copy in present if copy not in committed]
        # Uncommitted lines travel with a switch of branch, and so must copies.
        adopted = self.place.adopt(staying)
        moved = dict(zip(staying, adopted, strict=True))
        for copy in set(staying) - set(in_history):
            moved[copy] = replace(moved[copy], base=self.head)
        kept = [moved.get(copy, copy) for copy in self.copies if copy not in committed]
        # If this fails, the old list is still right, only longer.
        with suppress(OSError):
            self._save(kept)

    def _in_history(self, present: list[Copy]) -> list[Copy]:
        """Those that HEAD's history holds, or a commit that is being brought in."""
        # Until HEAD moves, no commit can have taken a line in.
        older = [copy for copy in present if copy.base != self.head]
        held = self._in_head(older)
        rest = [copy for copy in older if copy.line not in held]
        heads = ("HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD")
        held.update(holders(self._project, rest, *heads))
        return [copy for copy in present if copy.line in held]

    def _in_head(self, copies: list[Copy]) -> set[str]:
        """The lines that HEAD's own ledger has, where that takes no process to tell."""
        if self._repository is None:
            return set()
        held = set()
        for copy in copies:
            file = self._project.ledger_for(copy.obpi_id)
            if copy.line.encode() in (self._repository.read_at(self.head, file) or b""):
                held.add(copy.line)
        return held

    def _safe(self, in_history: list[Copy]) -> list[Copy]:
        """Those that would still be committed if a rebase were aborted now."""
        if not (in_history and self.place.head.is_rebasing):
            return in_history
        held = holders(self._project, in_history, *NAMED_REFS)
        return [copy for copy in in_history if copy.line in held]

    def _add(self, new: list[Copy]) -> None:
        lines = {copy.line for copy in new}
        others = [copy for copy in self.copies if copy.line not in lines]
        self._save(others + self.place.adopt(new))

    def _save(self, copies: list[Copy]) -> None:
        if self._files and copies != self.copies:
            self._files.save(copies)
            self.copies = copies


def times_by_hash(folded: Fold) -> dict[str, str]:
    """The time of each event whose history the fold kept."""
    return {
        entry.event.payload_hash: entry.event.ts
        for history in folded.histories.values()
        for entry in history.entries
    }


def _copy_of(line: str, base: str | None) -> Copy:
    fields = chain_fields(line)
    return Copy(fields.id, fields.payload_hash, line, None, base)
