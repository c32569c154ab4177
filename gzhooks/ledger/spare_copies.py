"""Keeps a spare copy of each event in git's folder until a commit holds it.

pre-commit's rollback, `git reset --hard` and `git rebase --abort` all discard
uncommitted ledger lines. Each copy notes the location where its event was last seen: a
branch, or a detached HEAD. Before a command writes, `restore` sorts the copies:

    in the ledger, and committed       forgotten
    in the ledger, not committed       kept, as now belonging to this location
    gone from another location         kept for that location
    gone, but in a commit              forgotten
    gone, but in a stash               kept, until the stash is popped or dropped
    gone, and its predecessor too      kept, until that is back
    gone otherwise                     put back

A rebase may yet be aborted, so its commits count only once a ref leads to them.
`stranded.py` finds what is left waiting.

A caller that keeps or restores copies holds the ledger's lock.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from glob import escape, glob
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from gzhooks import disk
from gzhooks.disk import read_file
from gzhooks.errors import Tell
from gzhooks.git.branches import (
    BranchIds,
    Head,
    find_folder_and_head,
    is_on_a_branch,
    rebase_origin,
)
from gzhooks.git.run import is_ancestor, path_text
from gzhooks.git.worktrees import linked_name, linked_names
from gzhooks.ledger.committed import (
    added_lines,
    dropped_stash_commits,
    stash_commits,
    stashed_lines,
)
from gzhooks.ledger.evidence import cited_file
from gzhooks.ledger.files import LedgerFiles, append
from gzhooks.ledger.fold import Fold, fold
from gzhooks.pipeline.events import Event, StageCompleted, encode
from gzhooks.project import folders_upward
from gzhooks.project.layout import Project
from gzhooks.text import counted, listed, output_text

if TYPE_CHECKING:
    from gzhooks.git.repository import Repository

_NAMED_REFS = ("--branches", "--remotes", "--tags")


class SpareCopy(msgspec.Struct, frozen=True, omit_defaults=True):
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
    """The fields that identify an event and place it in its chain."""

    id: str = ""
    event_id: str = ""
    payload_hash: str = ""
    prev: str | None = None
    revision: int = 0
    ts: str = ""


def chain_fields(line: str | bytes) -> ChainFields:
    """The line's chain fields, all empty if it is not an event."""
    try:
        return msgspec.json.decode(line, type=ChainFields)
    except (ValueError, RecursionError):
        return ChainFields()


class _CopyFiles:
    """The files of one project's spare copies, as one worktree uses them.

    Each worktree writes a file of its own. They are all in the git folder that
    worktrees share, so a removed worktree leaves its file, for any other to take over.
    """

    def __init__(self, root: str, git_folder: str) -> None:
        folder, linked = copies_folder(git_folder), linked_name(git_folder)
        # One worktree can hold several projects, so a name has this one's folder.
        key = hashlib.sha256(os.fsencode(folder_in_worktree(root))).hexdigest()[:12]

        def file_of(worktree: str | None) -> str:
            suffix = f"-{worktree}" if worktree else ""
            return os.path.join(folder, f"pending-{key}{suffix}.jsonl")

        self._own = file_of(linked)
        left_over = set(glob(os.path.join(escape(folder), f"pending-{key}-*.jsonl")))
        if left_over:
            left_over -= set(map(file_of, linked_names(os.path.dirname(folder))))
        # This is where 0.2.0 and 0.1.0 kept a linked worktree's.
        self._older = os.path.join(git_folder, "gzhooks", f"pending-{key}.jsonl")
        paths = [*sorted(left_over), self._older, self._own]
        self._held = {path: _read(path) for path in dict.fromkeys(paths)}

    @property
    def copies(self) -> list[SpareCopy]:
        return [copy for copies in self._held.values() for copy in copies]

    def save(self, copies: list[SpareCopy]) -> None:
        """Store these copies and no others. A removed worktree's stay in its file."""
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

    def _write(self, path: str, copies: list[SpareCopy]) -> None:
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


def folder_in_worktree(root: str) -> str:
    """The project's folder, from the top of its work tree."""
    return os.path.relpath(root, folders_upward(root)[-1])


def _read(path: str) -> list[SpareCopy]:
    copies = []
    with suppress(FileNotFoundError), open(path, "rb") as file:
        for line in file:
            # A damaged copy must not keep the others from being restored.
            with suppress(ValueError):
                copies.append(msgspec.json.decode(line, type=SpareCopy))
    return copies


class HeadLocation:
    """The branch or detached HEAD that is checked out, and which copies are its own.

    A branch stays the same location through a rename, a reset and a rebase. A detached
    HEAD has no name, so it is the same at the same commit, or at a descendant that no
    branch holds.
    """

    def __init__(
        self, root: str, stored: list[SpareCopy], ids: BranchIds, head: Head
    ) -> None:
        """Start from the `stored` copies, and ask git more only as needed."""
        self._root = root
        self._stored = stored
        self._ids_as_given = ids
        self.head = head
        self._continued: dict[str, bool] = {}

    def owns(self, copy: SpareCopy) -> bool:
        """Whether the copy's event was last seen at this location."""
        if copy.branch:
            return bool(self.head.branch) and self.branch_of(copy) == self.head.branch
        if self.head.branch:
            return False
        is_same_stop = self.head.is_rebasing and copy.base == self.head.commit
        if copy.rebased_from and is_same_stop:
            return True
        return self._continues(copy.rebased_from or copy.base)

    def branch_of(self, copy: SpareCopy) -> str | None:
        """The name that the copy's branch has now, if that is known."""
        if copy.branch and copy.branch_id:
            return self._ids.name_now(copy.branch_id, copy.branch)
        return copy.branch

    def adopt(self, copies: list[SpareCopy]) -> list[SpareCopy]:
        """The copies, marked as belonging here. This may give the branch an id."""
        if not copies:
            return []
        branch = branch_id = rebased_from = None
        name = self.head.branch
        if name:
            # JSON cannot hold a name that is not UTF-8.
            branch = path_text(os.fsencode(name))
            branch_id = self._ids.own_id(name) or self._ids.assign(name)
        elif self.head.is_rebasing:
            rebased_from = self._detached_at
        return [
            replace(
                copy,
                branch=branch,
                branch_id=branch_id,
                rebased_from=rebased_from,
                needs_a_ref=copy.needs_a_ref or self.head.is_rebasing,
            )
            for copy in copies
        ]

    @cached_property
    def _ids(self) -> BranchIds:
        name, ids = self.head.branch, self._ids_as_given
        had_an_id = any(copy.branch == name and copy.branch_id for copy in self._stored)
        if name and had_an_id and not ids.own_id(name):
            # Another command may have assigned one while this one waited for the lock.
            ids.refresh()
        return ids

    @cached_property
    def _detached_at(self) -> str | None:
        if self.head.is_rebasing:
            return rebase_origin(self._root)
        return self.head.commit

    def _continues(self, commit: str | None) -> bool:
        """Whether the detached HEAD is that commit, or a descendant on no branch."""
        now = self._detached_at
        if commit is None or now is None:
            return False
        if commit == now:
            return True
        if commit not in self._continued:
            descends = is_ancestor(self._root, commit, now)
            is_same = descends and not is_on_a_branch(self._root, now)
            self._continued[commit] = is_same
        return self._continued[commit]


class MissingEvents(Struct):
    """The copies whose events are not in the ledger, by what has become of them."""

    committed: list[SpareCopy] = []
    # Each with the commit id of its stash.
    stashed: dict[SpareCopy, str] = {}
    # git has none of the rest.
    elsewhere: list[SpareCopy] = []
    without_predecessor: list[SpareCopy] = []
    # These can be put back, in this order.
    lost: list[SpareCopy] = []


def sort_missing(
    project: Project,
    location: HeadLocation,
    copies: list[SpareCopy],
    in_ledger: set[str],
) -> MissingEvents:
    """Find out what has become of each copy's event, which the ledger lacks.

    `in_ledger` has the hashes of the ledger's events, for the copies' OBPIs.
    """
    missing = MissingEvents()
    committed, stashed = _held_by_git(project, location, copies)
    available = set(in_ledger)
    for copy in sorted(copies, key=lambda copy: chain_fields(copy.line).revision):
        predecessor = chain_fields(copy.line).prev
        if copy in committed:
            missing.committed.append(copy)
        elif copy.line in stashed:
            missing.stashed[copy] = stashed[copy.line]
        elif not location.owns(copy):
            missing.elsewhere.append(copy)
        elif predecessor and predecessor not in available:
            missing.without_predecessor.append(copy)
        else:
            missing.lost.append(copy)
            available.add(copy.payload_hash)
    # The file has the order in which they were written, across OBPIs too.
    missing.lost.sort(key=copies.index)
    return missing


def _held_by_git(
    project: Project, location: HeadLocation, copies: list[SpareCopy]
) -> tuple[set[SpareCopy], dict[str, str]]:
    """The copies that count as committed, and the lines that stashes hold."""
    anywhere = _commits_adding(project, copies, "--all", "--reflog")
    if not anywhere:
        return set(), {}
    stashes = stash_commits(project)
    of_stashes = {*stashes, *dropped_stash_commits(project)}
    held = [copy for copy in copies if anywhere.get(copy.line, set()) - of_stashes]
    lasting = list(_NAMED_REFS)
    if not location.head.is_rebasing:
        lasting.append("HEAD")
    needing_a_ref = [copy for copy in held if copy.needs_a_ref]
    on_a_ref = _commits_adding(project, needing_a_ref, *lasting)
    committed = {copy for copy in held if copy.line in on_a_ref or not copy.needs_a_ref}
    if len(committed) == len(copies):
        return committed, {}
    return committed, stashed_lines(project, stashes)


def _commits_adding(
    project: Project, copies: list[SpareCopy], *revisions: str
) -> dict[str, set[str]]:
    """For each of the copies' lines that git has, the commits that added it."""
    wanted = {copy.line for copy in copies}
    found = defaultdict(set)
    for base in {copy.base for copy in copies}:
        since_base = [*revisions, f"^{base}"] if base else revisions
        for commit, line in added_lines(project, *since_base):
            text = output_text(line)
            if text in wanted:
                found[text].add(commit)
    return dict(found)


class SpareCopies:
    """A project's spare copies, during one hold of the ledger's lock."""

    def __init__(
        self, project: Project, repository: "Repository | None" = None
    ) -> None:
        """Read the copies. An open `repository` saves asking git again."""
        self._project, self._repository = project, repository
        if repository:
            folder, head = repository.git_folder, repository.head()
        else:
            folder, head = find_folder_and_head(project.root)
        self._files = _CopyFiles(project.root, folder) if folder else None
        self.copies = self._files.copies if self._files else []
        ids = repository.branch_ids if repository else BranchIds(project.root)
        self.location = HeadLocation(project.root, self.copies, ids, head)

    @property
    def head(self) -> str | None:
        return self.location.head.commit

    def keep(self, events: list[Event]) -> None:
        """Save a copy of each event that was just appended."""
        self._add([self._with_evidence(event) for event in events])

    def _with_evidence(self, event: Event) -> SpareCopy:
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
        """Save a copy of a committed event if a rebase could still drop its commit."""
        if not self.location.head.is_rebasing:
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
        """The OBPIs whose completion is recorded here, but not committed."""
        ours = [copy for copy in self.copies if self.location.owns(copy)]
        if ours and self.location.head.is_rebasing:
            # Only a copy that one of the rebase's commits holds has an older base.
            ours = [copy for copy in ours if copy.base == self.head]
        return [copy.obpi_id for copy in ours if '"pipeline-completed"' in copy.line]

    def lines(self) -> bytes:
        """The copies that belong here, as the content of a ledger file."""
        ours = [copy for copy in self.copies if self.location.owns(copy)]
        return "".join(copy.line + "\n" for copy in ours).encode()

    def restore(self, tell: Tell) -> None:
        """Put back the events that were lost here, and forget the committed ones."""
        if self.copies:
            self.restore_and_fold(tell)

    def restore_and_fold(
        self,
        tell: Tell,
        want: Collection[str] = (),
        files: Callable[[], LedgerFiles] | None = None,
    ) -> Fold:
        """Restore, and return the `fold` of the ledger as it then is."""
        want = {*want, *(copy.obpi_id for copy in self.copies)}
        folded = fold(self._project, want, files)
        times = times_by_hash(folded)
        present = [copy for copy in self.copies if self._is_present(copy, times)]
        gone = [
            copy
            for copy in self.copies
            if copy.payload_hash not in times and self.location.owns(copy)
        ]

        # Every branch is searched only for what has gone, since that can take a while.
        missing = sort_missing(self._project, self.location, gone, set(times))
        self._put_back(missing.lost, tell)
        self._tidy(present + missing.lost, missing.committed)
        return fold(self._project, want, files) if missing.lost else folded

    def _is_present(self, copy: SpareCopy, times: dict[str, str]) -> bool:
        if copy.payload_hash not in times:
            return False
        # The same command on two branches gives one hash, and each branch needs its
        # own copy. Only the time tells the two apart.
        is_that_line = chain_fields(copy.line).ts == times[copy.payload_hash]
        return is_that_line or self.location.owns(copy)

    def _put_back(self, lost: list[SpareCopy], tell: Tell) -> None:
        lines = defaultdict(list)
        for copy in lost:
            lines[copy.obpi_id].append(copy.line.encode() + b"\n")
        for obpi_id in lines:
            for notice in append(self._project, obpi_id, lines[obpi_id]):
                tell(notice)
        if lost:
            count, obpis = counted(len(lost), "uncommitted event"), listed(list(lines))
            tell(f"Restored {count} of {obpis} that had gone from the ledger.")

    def _tidy(
        self, present: list[SpareCopy], gone_but_committed: list[SpareCopy]
    ) -> None:
        """Forget the committed copies, and mark the rest of `present` as seen here."""
        in_history = self._in_history(present)
        committed = {*gone_but_committed, *self._safe(in_history)}
        staying = [copy for copy in present if copy not in committed]
        # Uncommitted lines travel with a switch of branch, and so must copies.
        adopted = self.location.adopt(staying)
        moved = dict(zip(staying, adopted, strict=True))
        for copy in set(staying) - set(in_history):
            moved[copy] = replace(moved[copy], base=self.head)
        kept = [moved.get(copy, copy) for copy in self.copies if copy not in committed]
        # If this fails, the old list is still right, only longer.
        with suppress(OSError):
            self._save(kept)

    def _in_history(self, present: list[SpareCopy]) -> list[SpareCopy]:
        """The copies that are in HEAD's history, or in a commit being brought in."""
        # Until HEAD moves, no commit can have taken a line in.
        older = [copy for copy in present if copy.base != self.head]
        held = self._in_head(older)
        rest = [copy for copy in older if copy.line not in held]
        heads = ("HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD")
        held.update(_commits_adding(self._project, rest, *heads))
        return [copy for copy in present if copy.line in held]

    def _in_head(self, copies: list[SpareCopy]) -> set[str]:
        """The copies' lines that HEAD's ledger has. Empty with no open repository."""
        if self._repository is None:
            return set()
        held = set()
        for copy in copies:
            file = self._project.ledger_for(copy.obpi_id)
            if copy.line.encode() in (self._repository.read_at(self.head, file) or b""):
                held.add(copy.line)
        return held

    def _safe(self, in_history: list[SpareCopy]) -> list[SpareCopy]:
        """The copies that would still be committed if a rebase were aborted now."""
        if not (in_history and self.location.head.is_rebasing):
            return in_history
        held = _commits_adding(self._project, in_history, *_NAMED_REFS)
        return [copy for copy in in_history if copy.line in held]

    def _add(self, new: list[SpareCopy]) -> None:
        lines = {copy.line for copy in new}
        others = [copy for copy in self.copies if copy.line not in lines]
        self._save(others + self.location.adopt(new))

    def _save(self, copies: list[SpareCopy]) -> None:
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


def _copy_of(line: str, base: str | None) -> SpareCopy:
    fields = chain_fields(line)
    return SpareCopy(fields.id, fields.payload_hash, line, None, base)
