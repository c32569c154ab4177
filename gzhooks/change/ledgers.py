"""The runs that can answer for a commit: the active ones, and those it completes.

Folding the whole ledger at every commit would take quadratic time. An OBPI's state
depends only on its own events, so a commit's state is its parent's, with the OBPIs
whose lines came or went traced again. The whole ledger is folded only where that could
differ: for damage, for another tool's rows, for a gap, and under a new config.
"""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from gzhooks.change.claims import RunInTree
from gzhooks.change.lines import LineSearch, all_lines, intact, lines_holding, read_line
from gzhooks.change.release_0_1 import listed_blobs
from gzhooks.change.snapshots import Snapshot
from gzhooks.change.steps import ProjectCommit
from gzhooks.ledger.fold import LedgerState, fold
from gzhooks.ledger.rows import Damage
from gzhooks.ledger.scan import RELEVANT
from gzhooks.pipeline import ids
from gzhooks.pipeline.attestations import completes, completions
from gzhooks.pipeline.events import Entry
from gzhooks.pipeline.followed import Row
from gzhooks.pipeline.history import History, trace
from gzhooks.pipeline.state import Obpi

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
