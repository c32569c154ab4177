"""Runs that other tools drive, read from their rows as events without a chain.

There are two kinds of row. Any tool can emit `pipeline-*` rows that lack our chain's
fields, and those are put in time order. gzkit has rows of its own, which count in file
order. Both become a `Trail` of our events, so there is one state machine, and `follow`
combines a trail with our own history of that OBPI.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from gzhooks.pipeline import ids
from gzhooks.pipeline.events import (
    STAGES,
    Aborted,
    Blocked,
    Completed,
    Event,
    Resumed,
    Stage,
    StageCompleted,
    StageEntered,
    Started,
    canonical,
)
from gzhooks.pipeline.history import History
from gzhooks.pipeline.state import ENDINGS, Driver, Run, evolve, replay

# The kinds of gzkit's rows that can bear on a run.
GZKIT_LAUNCH = "pipeline_launched"
_RETIRING = ("obpi_parked", "obpi_withdrawn", "obpi_superseded")
GZKIT_KINDS = frozenset(
    {
        GZKIT_LAUNCH,
        *_RETIRING,
        "pipeline_stage_transition",
        "obpi_blocked_on_operator",
        "obpi_unblocked",
        "obpi_receipt_emitted",
        "obpi_completion_repudiated",
        "obpi_unparked",
        "artifact_renamed",
        "ledger_event_corrected",
    }
)


class Row(Struct, frozen=True):
    """Another tool's row.

    We do not own its shape, so a value of the wrong type counts as absent.
    """

    fields: dict[str, Any]

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        return value if isinstance(value, str) else ""

    def texts(self, key: str) -> list[str]:
        value = self.fields.get(key)
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            return value
        return []

    def stage(self, key: str = "stage") -> Stage | None:
        return next((stage for stage in STAGES if stage == self.text(key)), None)

    @property
    def ts(self) -> str:
        """The row's time in our spelling, which sorts. A bad one is the epoch."""
        try:
            moment = datetime.fromisoformat(self.text("ts"))
            if moment.tzinfo is None:
                moment = moment.replace(tzinfo=UTC)
            moment = moment.astimezone(UTC)
        except (ValueError, OverflowError):
            moment = datetime.fromtimestamp(0, UTC)
        return moment.isoformat(timespec="microseconds")

    def stamped(self, draft: Event, obpi_id: str) -> Event:
        """The draft, with the OBPI's id and this row's time."""
        return replace(draft, id=obpi_id, obpi_id=obpi_id, ts=self.ts)


class Trail(Struct, frozen=True):
    """What one other tool recorded about one OBPI."""

    driver: Driver
    events: list[Event]
    nonce: str | None = None


# A row, with the id that its subject has today.
_Named = tuple[str, Row]


class GzkitRecord(Struct, frozen=True):
    """What gzkit's rows say, by OBPI id."""

    trails: dict[str, Trail]
    # What completed, parked, withdrew or superseded each OBPI, launched or not.
    finished: dict[str, Event]
    # Ids that were given up, with the one that each now goes by.
    renamed: dict[str, str]


def follow(history: History, trail: Trail) -> History:
    """Combine our own chain with another tool's trail.

    No chain links the two, so time decides.
    """
    theirs = replay(trail.events)
    if theirs is None:
        return history
    theirs = replace(theirs, driver=trail.driver, nonce=trail.nonce)
    obpi = history.obpi
    if not obpi.sides:
        obpi = replace(obpi, run=_prevailing(obpi.run, theirs))
    return replace(history, obpi=obpi, followed=(*history.followed, *trail.events))


def _prevailing(ours: Run | None, theirs: Run) -> Run:
    """The run that counts. Whoever started last drives, and either can complete it."""
    if ours and ours.needs_upgrade and not ours.ending:
        return ours  # No other tool's row can open a run that we cannot read.
    if ours is None or theirs.start.ts > ours.updated_at:
        return theirs
    if ours.ending:
        return ours
    if theirs.ending == "completed" and theirs.updated_at > ours.updated_at:
        return theirs
    # gzkit takes a nonce as proof of a launch, so only the run that took that launch
    # over carries it.
    if ours.start.adopted and not theirs.ending:
        return replace(ours, nonce=theirs.nonce)
    return ours


def finish(history: History, endings: dict[str, Event]) -> History:
    """End a run that gzkit does not drive, if gzkit has since finished its OBPI."""
    obpi, run = history.obpi, history.obpi.active
    if run and not run.driven_by_gzkit and not obpi.sides:
        for obpi_id, ending in endings.items():
            if ending.ts > run.start.ts and ids.same(obpi_id, obpi.id):
                return replace(history, obpi=replace(obpi, run=evolve(run, ending)))
    return history


def emitted_trails(rows: Iterable[Row]) -> dict[str, Trail]:
    """Each OBPI's trail, from `pipeline-*` rows that lack our chain's fields."""
    events = defaultdict(list)
    distinct = {(row.ts, _rank(row), canonical(row.fields)): row for row in rows}
    for _, row in sorted(distinct.items()):
        obpi_id = row.text("obpi_id") or row.text("id")
        event = _emitted_event(row)
        if event and ids.is_valid(obpi_id):
            events[obpi_id].append(row.stamped(event, obpi_id))
    return {obpi_id: Trail("other", trail) for obpi_id, trail in events.items()}


def _rank(row: Row) -> int:
    """Orders rows that share a time: the start, each stage in turn, then the end."""
    name = row.text("event")
    if name == "pipeline-started":
        return -1
    if name in ENDINGS:
        return 2 * len(STAGES)
    stage = row.stage() or row.stage("resume_stage") or "implement"
    entering = 2 * STAGES.index(stage)
    return entering if name == "pipeline-stage-entered" else entering + 1


def _emitted_event(row: Row) -> Event | None:
    """The draft of the event that a `pipeline-*` row stands for, if any."""
    stage = row.stage() or "implement"
    match row.text("event"):
        case "pipeline-started":
            is_exception = row.text("execution_mode") == "exception"
            return Started(
                parent_adr=row.text("parent_adr") or row.text("parent") or None,
                lane=row.text("lane").lower() or "lite",
                execution_mode="exception" if is_exception else "normal",
                entry_point=row.stage("entry_point") or "full",
                receipt_state=row.text("receipt_state") or "unknown",
            )
        case "pipeline-stage-entered" if row.stage():
            return StageEntered(stage=stage)
        case "pipeline-stage-completed" if row.stage():
            failed = row.text("outcome") == "failed"
            return StageCompleted(stage, "failed" if failed else "passed")
        case "pipeline-blocked":
            action = row.text("required_action") or None
            return Blocked(stage, row.text("blocker_reason"), action)
        case "pipeline-resumed":
            # A row without a cause unblocks, since its emitter has no other way to.
            taken_up = row.text("cause") == "session"
            return Resumed(
                resume_stage=row.stage("resume_stage") or stage,
                cause="session" if taken_up else "unblocked",
            )
        case "pipeline-aborted":
            return Aborted(stage=stage, abort_reason=row.text("abort_reason"))
        case "pipeline-completed":
            return Completed(sync_commit=row.text("sync_commit") or None)
    return None


def read_gzkit(rows: list[Row]) -> GzkitRecord:
    """Fold gzkit's rows, which must be in file order."""
    named, renamed = _follow_renames(_unvoided(rows))
    named = _unrepudiated(named)
    return GzkitRecord(_gzkit_trails(named), _finished(named), renamed)


def _gzkit_trails(named: list[_Named]) -> dict[str, Trail]:
    trails: dict[str, Trail] = {}
    runs: dict[str, Run | None] = {}
    latest = ""

    def add(obpi_id: str, row: Row, draft: Event) -> None:
        event = row.stamped(draft, obpi_id)
        trails[obpi_id].events.append(event)
        runs[obpi_id] = evolve(runs.get(obpi_id), event)

    for obpi_id, row in named:
        run = runs.get(obpi_id)
        if _launches(row):
            # gzkit allows one run, and clears a stale one without writing a row.
            earlier = runs.get(latest)
            if latest != obpi_id and earlier and not earlier.ending:
                reason = f"gzkit launched {obpi_id}"
                add(latest, row, Aborted(stage=earlier.stage, abort_reason=reason))
            before = trails[obpi_id].events if obpi_id in trails else []
            trails[obpi_id] = Trail("gzkit", before, row.text("nonce") or None)
            add(obpi_id, row, _launch_event(row))
            latest = obpi_id
        elif run and not run.ending:
            for draft in _gzkit_events(row, run):
                add(obpi_id, row, draft)
    return trails


def _finished(named: list[_Named]) -> dict[str, Event]:
    """The event that ended each OBPI, unless it was unparked or launched since."""
    # These are kept apart, because unparking undoes only the parking.
    parked: dict[str, Event] = {}
    closed: dict[str, Event] = {}
    for obpi_id, row in named:
        ending = _ending_event(row, "implement")
        if ending and row.text("event") == "obpi_parked":
            parked[obpi_id] = row.stamped(ending, obpi_id)
        elif ending:
            closed[obpi_id] = row.stamped(ending, obpi_id)
        elif row.text("event") == "obpi_unparked":
            parked.pop(obpi_id, None)
        elif _launches(row):
            parked.pop(obpi_id, None)
            closed.pop(obpi_id, None)
    return parked | closed


def _launches(row: Row) -> bool:
    return row.text("event") == GZKIT_LAUNCH and row.text("entry") != "audit"


def _launch_event(row: Row) -> Started:
    return Started(
        parent_adr=row.text("parent") or None,
        lane=row.text("lane").lower() or "lite",
        entry_point=row.stage("entry") or "full",
        receipt_state="unknown",
    )


def _completes(row: Row) -> bool:
    is_receipt = row.text("event") == "obpi_receipt_emitted"
    completion = row.text("obpi_completion") or row.text("receipt_event")
    return is_receipt and completion in ("completed", "attested_completed")


def _ending_event(row: Row, stage: Stage) -> Event | None:
    """The draft of the event with which the row ends a run, if it does."""
    kind = row.text("event")
    if kind in _RETIRING:
        how = kind.removeprefix("obpi_")
        why = row.text("reason") or row.text("rationale")
        return Aborted(stage=stage, abort_reason=f"{how}: {why}")
    return Completed(final_stage=stage) if _completes(row) else None


def _gzkit_events(row: Row, run: Run) -> list[Event]:
    """The drafts of the events that the row adds to an active run."""
    match row.text("event"):
        case "pipeline_stage_transition":
            return _transition_events(row, run)
        case "obpi_blocked_on_operator":
            action = row.text("next_operator_action") or None
            return [Blocked(run.stage, row.text("reason"), action)]
        case "obpi_unblocked":
            return [Resumed(resume_stage=run.stage, cause="unblocked")]
    ending = _ending_event(row, run.stage)
    return [ending] if ending else []


def _transition_events(row: Row, run: Run) -> list[Event]:
    """The drafts for a move to another stage.

    The row's blockers replace those of the last transition. An operator's stay.
    """
    stage = row.stage()
    if stage is None:
        return []
    events: list[Event] = [StageEntered(stage=stage)]
    if stage in ("ceremony", "sync") and run.blockers != run.holds:
        events.append(Resumed(resume_stage=stage, cause="unblocked"))
        for held in run.holds:
            events.append(Blocked(stage, held.reason, held.action))
    reasons = row.fields.get("blockers")
    if isinstance(reasons, list):
        for reason in reasons:
            events.append(Blocked(stage, str(reason), cause="verification"))
    return events


def _unvoided(rows: list[Row]) -> list[Row]:
    """Each row once, less those that a correction voided or discharged."""
    distinct = {canonical(row.fields): row for row in rows}.values()
    keys = ("event", "id", "ts")
    void = {}
    for row in distinct:
        if row.text("event") == "ledger_event_corrected":
            subject = tuple(row.text(f"subject_{key}") for key in keys)
            void[subject] = row.text("disposition") in ("void", "discharged")
    return [row for row in distinct if not void.get(tuple(map(row.text, keys)))]


def _follow_renames(rows: list[Row]) -> tuple[list[_Named], dict[str, str]]:
    """Each row with its subject's present id, and the renames from old id to new.

    Going backwards keeps apart an id that was given up and then used again.
    """
    renamed: dict[str, str] = {}
    named = []
    for row in reversed(rows):
        subject = row.text("id")
        new = row.text("new_id")
        if row.text("event") == "artifact_renamed" and ids.is_valid(new):
            renamed[subject] = renamed.get(new, new)
        elif ids.is_valid(subject):
            named.append((renamed.get(subject, subject), row))
    launched = {obpi_id for obpi_id, row in named if _launches(row)}
    subjects = {obpi_id for obpi_id, _ in named}
    full = {obpi_id: _expanded(obpi_id, launched) for obpi_id in subjects}
    return [(full[obpi_id], row) for obpi_id, row in reversed(named)], renamed


def _expanded(obpi_id: str, launched: set[str]) -> str:
    """The one launched id that this is without its slug, or else the id itself."""
    if obpi_id in launched:
        return obpi_id
    longer = [other for other in launched if ids.abbreviates(obpi_id, other)]
    found = [other for other in longer if ids.same(obpi_id, other)]
    return found[0] if len(found) == 1 else obpi_id


def _unrepudiated(named: list[_Named]) -> list[_Named]:
    """The rows, less each completion that a later row takes back."""
    repudiated = {
        obpi_id: number
        for number, (obpi_id, row) in enumerate(named)
        if row.text("event") == "obpi_completion_repudiated"
    }
    return [
        (obpi_id, row)
        for number, (obpi_id, row) in enumerate(named)
        if not (_completes(row) and number < repudiated.get(obpi_id, -1))
    ]
