"""MERGED: write this module's docstring."""

import re
from collections import Counter
from collections.abc import Iterator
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
from gzhooks.change.release_0_1 import OldEvidence, listed_blobs
from gzhooks.change.snapshots import Snapshot, evidence_selector
from gzhooks.git.versions import Delta, Selector, Version
from gzhooks.ledger.evidence import read_edits
from gzhooks.ledger.fold import RELEVANT, LedgerState, fold
from gzhooks.ledger.rows import Damage
from gzhooks.pipeline import ids
from gzhooks.pipeline.events import Edit, Entry, Evidence
from gzhooks.pipeline.followed import Row
from gzhooks.pipeline.history import History, completes, completions, trace
from gzhooks.pipeline.scope import Scope, compile_scope
from gzhooks.pipeline.state import Obpi, Run

# MERGED change.claims:
# A run as a commit finds it: what it covers, and what content it vouches for.


class RunInTree:
    """A run, and the commit in which it was found."""

    def __init__(
        self,
        step: ProjectCommit,
        obpi_id: str,
        run: Run,
        *,
        in_conflict: bool = False,
        completion: str | None = None,
        attested_earlier: frozenset[str] = frozenset(),
    ) -> None:
        self.obpi_id, self.run, self.in_conflict = obpi_id, run, in_conflict
        # The hash of our event that completes it, if this commit adds one.
        self.completion = completion
        # The paths that the OBPI's earlier runs attested.
        self.attested_earlier = attested_earlier
        self.commit = step.commit.id
        self.snapshot, self._parents = step.after, step.commit.parents
        self._policy = step.policy
        self.brief = run.brief.path if run.brief else None
        self.allowed_paths = run.allowed_paths
        if run.followed:
            self.brief, self.allowed_paths = _terms_in_brief(step.after, obpi_id)

    def covers(self, path: str) -> bool:
        return path == self.brief or self._scope.covers(path)

    @property
    def is_open(self) -> bool:
        """Whether any content may still be committed in its scope."""
        run = self.run
        return not (run.ending or run.stage == "sync" or run.needs_upgrade)

    @property
    def title(self) -> str | None:
        from gzhooks.briefs.reader import brief_title

        data = self.snapshot.read(self.brief) if self.brief else None
        return brief_title(str(self.brief), data) if data else None

    @property
    def is_self_closed(self) -> bool:
        ceremony = self.run.attestation
        return bool(
            ceremony and ceremony.evidence.attestation == "self-close-exception"
        )

    @cached_property
    def attested(self) -> Evidence | None:
        """The run's attested evidence, unless it closed itself without leave."""
        if self.is_self_closed:
            # Few runs are, and the others need no Markdown parser.
            from gzhooks.change.exceptions import allows_self_close

            if not allows_self_close(self._policy, self.run.start.parent_adr):
                return None
        return self.run.attested

    @cached_property
    def edits(self) -> dict[str, Edit]:
        """The attested edits by path. With their file missing, there are none."""
        evidence = self.attested
        return (read_edits(evidence, self.snapshot.read) if evidence else None) or {}

    @property
    def listed_paths(self) -> set[str]:
        """The paths that its evidence names."""
        return set(self.edits or listed_blobs(self.attested))

    def attests(self, path: str, version: Version) -> bool:
        """Whether a commit may give this content to a path that the run covers."""
        if self.run.needs_upgrade:
            return False
        if self.run.followed:
            return True  # Another tool's run carries no evidence to compare with.
        evidence = self.attested
        if evidence is None:
            return False
        if not self.selects(path):
            return True
        if evidence.change:
            return path in self.edits and self.edits[path].after == version
        return self.old_evidence.attests(path, version)

    @cached_property
    def selects(self) -> Selector:
        return evidence_selector(self.snapshot.project, self.run)

    @cached_property
    def _scope(self) -> Scope:
        return compile_scope(self.allowed_paths)

    @cached_property
    def old_evidence(self) -> OldEvidence:
        """What the run vouches for, if it was attested with no edits."""
        return OldEvidence(self.run, self.snapshot, self._parents)


def _terms_in_brief(
    snapshot: Snapshot, obpi_id: str
) -> tuple[str | None, tuple[str, ...]]:
    """The path of the OBPI's brief in this tree, and its Allowed Paths."""
    from gzhooks.briefs.reader import brief_scope

    folder = f"{snapshot.project.config.briefs}/".removeprefix("./")
    for path in snapshot.files_under(folder):
        name = re.search(r"(?i)(?:^|/)(OBPI-[^/]*)\.md$", path)
        if name and ids.same(name[1], obpi_id):
            return path, brief_scope(path, snapshot.read(path) or b"")
    return None, ()


# MERGED change.ledgers:
# The runs that can answer for a commit: the active ones, and those it completes.
#
# Folding the whole ledger at every commit would take quadratic time. An OBPI's state
# depends only on its own events, so a commit's state is its parent's, with the OBPIs
# whose lines came or went traced again. The whole ledger is folded only where that could
# differ: for damage, for another tool's rows, for a gap, and under a new config.


# The OBPIs with an active run or a conflict, by id.
Unfinished = dict[str, Obpi]


class Ledgers:
    """The ledger of one project, at one commit after another."""

    def __init__(self) -> None:
        # By the project's tree, which stays the same while only other projects change.
        self._known: dict[str | None, Unfinished] = {None: {}}

    def follow(self, step: ProjectCommit) -> None:
        """Work out the commit's state from a parent's, if that can be done."""
        for parent, lines in zip(step.before, step.ledger_changes, strict=True):
            known = self._known.get(parent.tree)
            if known is not None and parent.project == step.after.project:
                updated = _updated(known, step, [*lines.came, *lines.went])
                if updated is not None:
                    self._known[step.after.tree] = updated
                return

    def unfinished(self, snapshot: Snapshot) -> Unfinished:
        if snapshot.tree not in self._known:
            self._known[snapshot.tree] = full_state(snapshot).unfinished
        return self._known[snapshot.tree]


def full_state(snapshot: Snapshot) -> LedgerState:
    return fold(snapshot.project, (), snapshot.sources()).state


def active(step: ProjectCommit, unfinished: Unfinished) -> list[RunInTree]:
    """A conflict closes the scope of every side."""
    return [
        RunInTree(step, obpi_id, run, in_conflict=bool(unfinished[obpi_id].sides))
        for obpi_id in sorted(unfinished)
        for run in unfinished[obpi_id].runs
    ]


def _updated(
    known: Unfinished, step: ProjectCommit, lines: list[bytes]
) -> Unfinished | None:
    """None if only a full fold can tell."""
    try:
        rows = [read_line(line) for line in lines]
    except Damage:
        return None
    if any(map(_is_foreign, rows)):
        return None
    touched = {row.event.id for row in rows if isinstance(row, Entry)}
    unfinished = dict(known) if touched else known
    for obpi_id in touched:
        found = _rows_about(step, obpi_id)
        obpi = trace(obpi_id, _entries_of(obpi_id, found)).obpi
        if obpi.missing or any(map(_is_foreign, found)):
            return None
        unfinished.pop(obpi_id, None)
        if obpi.unfinished:
            unfinished[obpi_id] = obpi
    return unfinished


def _is_foreign(row: Entry | Row | None) -> bool:
    """Whether it is another tool's row, and can bear on a run."""
    return isinstance(row, Row) and row.text("event") in RELEVANT


def _rows_about(step: ProjectCommit, obpi_id: str) -> list[Entry | Row]:
    """The rows that name the OBPI's number, in the files where its events belong."""
    project = step.after.project
    files = {name: step.after.lookup(name) for name in project.ledgers}
    own_file = project.ledger_for(obpi_id)
    for lines in step.ledger_changes:
        if own_file in lines.files:
            files[own_file] = lines.files[own_file]
    # Looking a file up reads the whole of a large folder, so the diff is asked first.
    if own_file not in files:
        files[own_file] = step.after.lookup(own_file)

    number = ids.number(obpi_id).encode()
    rows: list[Entry | Row] = []
    for name, blob in files.items():
        if blob:
            rows += intact(
                _search_in(name).lines_holding(step.objects.blob(blob), number)
            )
    return rows


@lru_cache(4)
def _search_in(ledger_file: str) -> LineSearch:
    return LineSearch()


def _ledgers_for(snapshot: Snapshot, obpi_id: str) -> Iterator[bytes]:
    """The content of each file where the OBPI's events belong."""
    project = snapshot.project
    for name in project.ledgers_of(obpi_id):
        yield snapshot.read(name) or b""


def _entries_of(obpi_id: str, rows: list[Entry | Row]) -> list[Entry]:
    return [row for row in rows if isinstance(row, Entry) and row.event.id == obpi_id]


def completed(step: ProjectCommit) -> list[RunInTree]:
    """The runs that the commit completes, oldest first.

    One OBPI can have several, as in the squash of a branch that was reopened.
    """
    new = list(intact(step.new_lines))
    claims: list[RunInTree] = []
    endings = [
        row.event for row in new if isinstance(row, Entry) and completes(row.event)
    ]
    for obpi_id in sorted({event.id for event in endings}):
        claims += _completed_here(step, obpi_id)
    times = {row.ts for row in new if isinstance(row, Row) and _is_foreign(row)}
    if times:
        claims += _completed_elsewhere(step, times)
    return sorted(claims, key=lambda claim: claim.run.updated_at)


def has_completion(snapshot: Snapshot, claim: RunInTree) -> bool:
    """Whether this ledger already has the event that completes the run."""
    if claim.completion is None:
        return False
    completion = claim.completion.encode()
    return any(completion in data for data in _ledgers_for(snapshot, claim.obpi_id))


def history_in(snapshot: Snapshot, obpi_id: str) -> History:
    number, ledgers = ids.number(obpi_id).encode(), _ledgers_for(snapshot, obpi_id)
    rows = [row for data in ledgers for row in intact(lines_holding(data, number))]
    return trace(obpi_id, _entries_of(obpi_id, rows))


def _completed_here(step: ProjectCommit, obpi_id: str) -> Iterator[RunInTree]:
    entries = _entries_of(obpi_id, _rows_about(step, obpi_id))
    history = trace(obpi_id, entries)
    if history.obpi.missing or not entries:
        everything = (line for _, _, line in all_lines(step.after))
        entries = _entries_of(obpi_id, list(intact(everything)))
        history = trace(obpi_id, entries)
    fresh = _first_seen_here(step, entries)
    attested_earlier: set[str] = set()
    for event, run in completions(history):
        if event.payload_hash in fresh:
            yield RunInTree(
                step,
                obpi_id,
                run,
                completion=event.payload_hash,
                attested_earlier=frozenset(attested_earlier),
            )
        attested_earlier.update(listed_blobs(run.attested))


def _first_seen_here(step: ProjectCommit, entries: list[Entry]) -> set[str]:
    """The hashes of the events that no parent had, in any spelling."""
    copies = Counter(entry.event.payload_hash for entry in entries)
    fresh = set(copies)
    for came, went in step.event_changes:
        fresh = {key for key in fresh - went if came[key] >= copies[key]}
    return fresh


def _completed_elsewhere(step: ProjectCommit, times: set[str]) -> Iterator[RunInTree]:
    """The runs that another tool's row completed.

    Its rows have no identity but their times.
    """
    histories = fold(step.after.project, (), step.after.sources()).histories
    for obpi_id, history in histories.items():
        run = history.obpi.run
        if run is None or run.ending != "completed" or run.updated_at not in times:
            continue
        if not run.attested:
            # It was attested in gzkit, and left no evidence here.
            run = replace(run, driver="gzkit")
        yield RunInTree(step, obpi_id, run)


# MERGED change.rules:
# The decision table for one changed, guarded file.


RefusalCode = Literal[
    "CONFLICT", "NOT_ATTESTED", "NOT_STARTED", "NO_RUN", "NEWER_VERSION"
]


class Refusal(NamedTuple):
    code: RefusalCode
    # The OBPI that is the reason, if one is.
    obpi_id: str = ""


class Ruling(NamedTuple):
    refused: dict[str, Refusal]
    # Paths whose content is new but whose patch was attested, each with the OBPI.
    carried: dict[str, str]


def rule_on(step: ProjectCommit, guarded: NewVersions, runs: list[RunInTree]) -> Ruling:
    refused = {}
    for path, version in guarded.items():
        refusal = _rule(runs, path, version)
        if refusal:
            refused[path] = refusal
    altered = [path for path in refused if refused[path].code == "NOT_ATTESTED"]
    carried = _carried(step, altered, runs)
    for path in carried:
        del refused[path]
    return Ruling(refused, carried)


def _rule(runs: list[RunInTree], path: str, version: Version) -> Refusal | None:
    """First match wins."""
    covering = [claim for claim in runs if claim.covers(path)]
    if not covering:
        return Refusal("NO_RUN")
    in_conflict = [claim.obpi_id for claim in covering if claim.in_conflict]
    if not in_conflict:
        for claim in covering:
            if claim.is_open or claim.attests(path, version):
                return None
    for claim in covering:
        if claim.run.needs_upgrade:
            return Refusal("NEWER_VERSION", claim.obpi_id)
    if in_conflict:
        return Refusal("CONFLICT", in_conflict[0])
    return Refusal("NOT_ATTESTED", covering[0].obpi_id)


def _carried(
    step: ProjectCommit, paths: list[str], runs: list[RunInTree]
) -> dict[str, str]:
    """The paths to which the commit applies the same patch as an attested edit."""
    edited = [path for path in paths if any(path in claim.edits for claim in runs)]
    deltas = [
        Delta(step.versions_before(path)[0], step.changes[path]) for path in edited
    ]
    carried = {}
    patches = step.trials.patch_hashes(deltas)
    for path, delta, patch in zip(edited, deltas, patches, strict=True):
        for claim in runs:
            edit = claim.edits.get(path)
            # On the edit's own start, the same patch is in another place in the file.
            if edit is None or edit.before == delta.before:
                continue
            if patch and patch in (edit.patch, edit.whole_patch):
                carried[path] = claim.obpi_id
    return carried
