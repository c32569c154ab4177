"""The runs that a commit finds in its ledger, and whether they let its files pass.

Two kinds of run can cover a file: one that is `active` in the commit, and one that the
commit has `completed`. `check_files` applies the commit check's table to them: an open
run lets any content pass, an attested one only what was attested, and a conflict none.

Folding the whole ledger at every commit would take quadratic time. An OBPI's state
depends only on its own events, so `UnfinishedRuns` takes the parent's state, and traces
again only the OBPIs whose lines were added or removed. It folds the whole ledger where
that could differ: for damage, another tool's rows, a gap, or a new config.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from msgspec.structs import replace

from gzhooks.change.commits import (
    LineSearch,
    NewVersions,
    ProjectCommit,
    all_lines,
    intact,
    lines_holding,
    read_line,
)
from gzhooks.change.exceptions import CommitException, allows_self_close
from gzhooks.change.release_0_1 import OldEvidence, listed_blobs
from gzhooks.change.snapshots import Snapshot, evidence_selector
from gzhooks.git.versions import Delta, Selector, Version
from gzhooks.ledger.evidence import read_edits
from gzhooks.ledger.fold import RELEVANT
from gzhooks.ledger.rows import Damage
from gzhooks.pipeline import ids
from gzhooks.pipeline.events import Edit, Entry, Evidence
from gzhooks.pipeline.followed import Row
from gzhooks.pipeline.history import History, completes, completions, trace
from gzhooks.pipeline.scope import Scope, compile_scope
from gzhooks.pipeline.state import Obpi, Run

# The OBPIs with an active run or a conflict, by id.
Unfinished = dict[str, Obpi]
RefusalCode = Literal[
    "CONFLICT", "NOT_ATTESTED", "NOT_STARTED", "NO_RUN", "NEWER_VERSION"
]


class Refusal(NamedTuple):
    code: RefusalCode
    # The OBPI that is the reason, if one is.
    obpi_id: str = ""


class FileResults(NamedTuple):
    """Which of a commit's guarded files do not simply pass."""

    refused: dict[str, Refusal]
    # Paths whose content is new but whose patch was attested, each with the OBPI.
    carried: dict[str, str]


class RunInTree:
    """A run as one commit holds it: what it covers, and what content it attests."""

    def __init__(
        self,
        commit: ProjectCommit,
        obpi_id: str,
        state: Run,
        completion: str | None = None,
        earlier_runs: tuple[Run, ...] = (),
        *,
        in_conflict: bool = False,
    ) -> None:
        self.obpi_id, self.state, self.in_conflict = obpi_id, state, in_conflict
        # The hash of our event that completes it, if this commit adds one.
        self.completion = completion
        self.commit, self.snapshot = commit.id, commit.after
        self._parents, self._policy = commit.parents, commit.policy
        self._earlier_runs = earlier_runs
        self.brief = state.brief.path if state.brief else None
        self.allowed_paths = state.allowed_paths
        if state.followed:
            self.brief, self.allowed_paths = _scope_in_brief(commit.after, obpi_id)

    def covers(self, path: str) -> bool:
        return path == self.brief or self._scope.covers(path)

    @property
    def is_open(self) -> bool:
        """Whether any content may still be committed in its scope."""
        state = self.state
        return not (state.ending or state.stage == "sync" or state.needs_upgrade)

    @property
    def title(self) -> str | None:
        from gzhooks.briefs.reader import brief_title

        data = self.snapshot.read(self.brief) if self.brief else None
        return brief_title(str(self.brief), data) if data else None

    @property
    def is_self_closed(self) -> bool:
        event = self.state.attestation
        return bool(event and event.evidence.attestation == "self-close-exception")

    def as_self_closed(self) -> CommitException:
        """The exception under which a run that closed itself passes."""
        detail = f"{self.obpi_id} had no human, as {self.state.start.parent_adr} allows"
        paths = tuple(self.snapshot.folder + path for path in sorted(self.listed_paths))
        return CommitException(self.commit, "self-closed", detail, paths)

    @cached_property
    def attested(self) -> Evidence | None:
        """The run's attested evidence, unless it closed itself against its ADR."""
        adr = self.state.start.parent_adr
        if self.is_self_closed and not allows_self_close(self._policy, adr):
            return None
        return self.state.attested

    @cached_property
    def edits(self) -> dict[str, Edit]:
        """The attested edits by path. It is empty if their evidence file is missing."""
        evidence = self.attested
        return (read_edits(evidence, self.snapshot.read) if evidence else None) or {}

    @property
    def listed_paths(self) -> set[str]:
        """The paths that its evidence names."""
        return set(self.edits or listed_blobs(self.attested))

    def attests(self, path: str, version: Version) -> bool:
        """Whether a commit may give this content to a path that the run covers."""
        if self.state.needs_upgrade:
            return False
        if self.state.followed:
            return True  # Another tool's run carries no evidence to compare with.
        evidence = self.attested
        if evidence is None:
            return False
        if not self._selects(path):
            return True
        if evidence.change:
            return path in self.edits and self.edits[path].after == version
        return self.old_evidence.attests(path, version)

    @cached_property
    def _selects(self) -> Selector:
        return evidence_selector(self.snapshot.project, self.state)

    @cached_property
    def _scope(self) -> Scope:
        return compile_scope(self.allowed_paths)

    @cached_property
    def old_evidence(self) -> OldEvidence:
        """What the run vouches for, if 0.1.0 stored it."""
        return OldEvidence(self.state, self.snapshot, self._parents, self._earlier_runs)


def _scope_in_brief(
    snapshot: Snapshot, obpi_id: str
) -> tuple[str | None, tuple[str, ...]]:
    """The path of the OBPI's brief in this tree, and its Allowed Paths."""
    from gzhooks.briefs.reader import brief_scope

    for path in snapshot.files_under(snapshot.project.briefs_folder):
        name = re.search(r"(?i)(?:^|/)(OBPI-[^/]*)\.md$", path)
        if name and ids.same(name[1], obpi_id):
            return path, brief_scope(path, snapshot.read(path) or b"")
    return None, ()


def check_files(
    commit: ProjectCommit, guarded: NewVersions, runs: list[RunInTree]
) -> FileResults:
    """Check each changed, guarded file against these runs."""
    refused = {}
    for path, version in guarded.items():
        refusal = _refusal(runs, path, version)
        if refusal:
            refused[path] = refusal
    altered = [path for path in refused if refused[path].code == "NOT_ATTESTED"]
    carried = _carried(commit, altered, runs)
    for path in carried:
        del refused[path]
    return FileResults(refused, carried)


def _refusal(runs: list[RunInTree], path: str, version: Version) -> Refusal | None:
    """Why the runs do not let this version pass, if they do not. First match wins."""
    covering = [run for run in runs if run.covers(path)]
    if not covering:
        return Refusal("NO_RUN")
    in_conflict = [run.obpi_id for run in covering if run.in_conflict]
    if not in_conflict:
        for run in covering:
            if run.is_open or run.attests(path, version):
                return None
    for run in covering:
        if run.state.needs_upgrade:
            return Refusal("NEWER_VERSION", run.obpi_id)
    if in_conflict:
        return Refusal("CONFLICT", in_conflict[0])
    return Refusal("NOT_ATTESTED", covering[0].obpi_id)


def _carried(
    commit: ProjectCommit, paths: list[str], runs: list[RunInTree]
) -> dict[str, str]:
    """The paths that get the same patch as an attested edit's, each with the OBPI."""
    edited = [path for path in paths if any(path in run.edits for run in runs)]
    deltas = [
        Delta(commit.versions_before(path)[0], commit.changes[path]) for path in edited
    ]
    carried = {}
    patches = commit.trials.patch_hashes(deltas)
    for path, delta, patch in zip(edited, deltas, patches, strict=True):
        for run in runs:
            edit = run.edits.get(path)
            # On the edit's own start, the same patch is elsewhere in the file.
            if edit is None or edit.before == delta.before:
                continue
            if patch in edit.patches:
                carried[path] = run.obpi_id
    return carried


def active(commit: ProjectCommit, unfinished: Unfinished) -> list[RunInTree]:
    """The commit's active runs. An OBPI in conflict has one for each side."""
    return [
        RunInTree(commit, obpi_id, run, in_conflict=bool(unfinished[obpi_id].sides))
        for obpi_id in sorted(unfinished)
        for run in unfinished[obpi_id].runs
    ]


def completed(commit: ProjectCommit) -> list[RunInTree]:
    """The runs that the commit completes, oldest first.

    One OBPI can have several, as in the squash of a branch that was reopened.
    """
    new = list(intact(commit.new_lines))
    events = (row.event for row in new if isinstance(row, Entry))
    runs: list[RunInTree] = []
    for obpi_id in sorted({event.id for event in events if completes(event)}):
        runs += _completed_here(commit, obpi_id)
    times = {row.ts for row in new if isinstance(row, Row) and _is_foreign(row)}
    if times:
        runs += _completed_elsewhere(commit, times)
    return sorted(runs, key=lambda run: run.state.updated_at)


def _completed_here(commit: ProjectCommit, obpi_id: str) -> Iterator[RunInTree]:
    """The OBPI's runs that one of the commit's new events completes."""
    entries = _entries_of(obpi_id, _rows_about(commit, obpi_id))
    history = trace(obpi_id, entries)
    if history.obpi.missing or not entries:
        everything = (line for _, _, line in all_lines(commit.after))
        entries = _entries_of(obpi_id, intact(everything))
        history = trace(obpi_id, entries)
    fresh = _first_seen_here(commit, entries)
    earlier: list[Run] = []
    for event, run in completions(history):
        if event.payload_hash in fresh:
            yield RunInTree(commit, obpi_id, run, event.payload_hash, tuple(earlier))
        earlier.append(run)


def _first_seen_here(commit: ProjectCommit, entries: list[Entry]) -> set[str]:
    """The hashes of the events that no parent had, in any spelling."""
    copies = Counter(entry.event.payload_hash for entry in entries)
    fresh = set(copies)
    for added, removed in commit.event_changes:
        fresh = {key for key in fresh - removed if added[key] >= copies[key]}
    return fresh


def _completed_elsewhere(commit: ProjectCommit, times: set[str]) -> Iterator[RunInTree]:
    """The runs that another tool's rows completed, which only their times identify."""
    histories = commit.after.folded.histories
    for obpi_id, history in histories.items():
        run = history.obpi.run
        if run is None or run.ending != "completed" or run.updated_at not in times:
            continue
        if not run.attested:
            # It was attested in gzkit, and left no evidence here.
            run = replace(run, driver="gzkit")
        yield RunInTree(commit, obpi_id, run)


class UnfinishedRuns:
    """The unfinished OBPIs of one project, at one commit after another."""

    def __init__(self) -> None:
        # By the project's tree, which stays the same while only other projects change.
        self._known: dict[str | None, Unfinished] = {None: {}}

    def follow(self, commit: ProjectCommit) -> None:
        """Work out the commit's state from a parent's, if that needs no full fold."""
        for parent, lines in zip(commit.before, commit.ledger_changes, strict=True):
            known = self._known.get(parent.tree)
            if known is not None and parent.project == commit.after.project:
                updated = _updated(known, commit, [*lines.added, *lines.removed])
                if updated is not None:
                    self._known[commit.after.tree] = updated
                return

    def unfinished(self, snapshot: Snapshot) -> Unfinished:
        if snapshot.tree not in self._known:
            self._known[snapshot.tree] = snapshot.folded.state.unfinished
        return self._known[snapshot.tree]


def _updated(
    known: Unfinished, commit: ProjectCommit, lines: list[bytes]
) -> Unfinished | None:
    """The state once these lines have changed, or None if it takes a full fold."""
    try:
        rows = [read_line(line) for line in lines]
    except Damage:
        return None
    if any(map(_is_foreign, rows)):
        return None
    touched = {row.event.id for row in rows if isinstance(row, Entry)}
    unfinished = dict(known) if touched else known
    for obpi_id in touched:
        found = _rows_about(commit, obpi_id)
        obpi = trace(obpi_id, _entries_of(obpi_id, found)).obpi
        if obpi.missing or any(map(_is_foreign, found)):
            return None
        unfinished.pop(obpi_id, None)
        if obpi.unfinished:
            unfinished[obpi_id] = obpi
    return unfinished


def history_in(snapshot: Snapshot, obpi_id: str) -> History:
    """The OBPI's history, from the intact events in this snapshot."""
    number, ledgers = ids.number(obpi_id).encode(), _ledgers_for(snapshot, obpi_id)
    rows = [row for data in ledgers for row in intact(lines_holding(data, number))]
    return trace(obpi_id, _entries_of(obpi_id, rows))


def has_event(snapshot: Snapshot, obpi_id: str, payload_hash: str) -> bool:
    """Whether this ledger has the OBPI's event with that hash."""
    needle = payload_hash.encode()
    return any(needle in data for data in _ledgers_for(snapshot, obpi_id))


def has_verification(snapshot: Snapshot, run: Run) -> bool:
    """Whether the run is verified, and this ledger has that event."""
    event = run.verification
    if event is None or not run.verified:
        return False
    return has_event(snapshot, event.id, event.payload_hash)


def _is_foreign(row: Entry | Row | None) -> bool:
    """Whether it is another tool's row, and can bear on a run."""
    return isinstance(row, Row) and row.text("event") in RELEVANT


def _rows_about(commit: ProjectCommit, obpi_id: str) -> list[Entry | Row]:
    """The rows that name the OBPI's number, in the files where its events belong."""
    project = commit.after.project
    files = {name: commit.after.lookup(name) for name in project.ledgers}
    own_file = project.ledger_for(obpi_id)
    for lines in commit.ledger_changes:
        if own_file in lines.files:
            files[own_file] = lines.files[own_file]
    # Looking a file up reads the whole of a large folder, so the diff is asked first.
    if own_file not in files:
        files[own_file] = commit.after.lookup(own_file)

    number = ids.number(obpi_id).encode()
    rows: list[Entry | Row] = []
    for name, blob in files.items():
        if blob:
            data = commit.objects.blob(blob)
            rows += intact(_search_in(name).lines_holding(data, number))
    return rows


@lru_cache(4)
def _search_in(ledger_file: str) -> LineSearch:
    """One `LineSearch` for each ledger file, as it remembers what it last read."""
    return LineSearch()


def _ledgers_for(snapshot: Snapshot, obpi_id: str) -> Iterator[bytes]:
    """The content of each file where the OBPI's events belong."""
    for name in snapshot.project.ledgers_of(obpi_id):
        yield snapshot.read(name) or b""


def _entries_of(obpi_id: str, rows: Iterable[Entry | Row]) -> list[Entry]:
    return [row for row in rows if isinstance(row, Entry) and row.event.id == obpi_id]
