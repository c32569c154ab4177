"""MERGED: write this module's docstring."""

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

# MERGED pipeline.followed:
# Runs that other tools drive, read from their rows as events without a chain.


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
        """The time in our spelling, which sorts."""
        try:
            moment = datetime.fromisoformat(self.text("ts"))
            if moment.tzinfo is None:
                moment = moment.replace(tzinfo=UTC)
            moment = moment.astimezone(UTC)
        except (ValueError, OverflowError):
            moment = datetime.fromtimestamp(0, UTC)
        return moment.isoformat(timespec="microseconds")

    def stamped(self, draft: Event, obpi_id: str) -> Event:
        """The draft, as what this row says of that OBPI."""
        return replace(draft, id=obpi_id, obpi_id=obpi_id, ts=self.ts)


class Trail(Struct, frozen=True):
    """What one other tool recorded about one OBPI."""

    driver: Driver
    events: list[Event]
    nonce: str | None = None


def emitted_trails(rows: Iterable[Row]) -> dict[str, Trail]:
    """`pipeline-*` rows without our chain fields, in time order."""
    events = defaultdict(list)
    distinct = {(row.ts, _rank(row), canonical(row.fields)): row for row in rows}
    for _, row in sorted(distinct.items()):
        obpi_id = row.text("obpi_id") or row.text("id")
        event = _emitted(row)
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


def _emitted(row: Row) -> Event | None:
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
            return StageCompleted(
                stage=stage,
                outcome="failed" if row.text("outcome") == "failed" else "passed",
            )
        case "pipeline-blocked":
            action = row.text("required_action") or None
            return Blocked(
                stage=stage,
                blocker_reason=row.text("blocker_reason"),
                required_action=action,
            )
        case "pipeline-resumed":
            # Without a cause, resuming is the only way that such an emitter has to
            # unblock.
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


def follow(history: History, trail: Trail) -> History:
    """Combine our own chain with another tool's trail.

    No chain links the two, so time decides.
    """
    theirs = replay(trail.events)
    if theirs is None:
        return history
    run = _prevailing(
        history.obpi.run, replace(theirs, driver=trail.driver, nonce=trail.nonce)
    )
    obpi = history.obpi
    if not obpi.sides:
        obpi = replace(obpi, run=run)
    return replace(history, obpi=obpi, followed=(*history.followed, *trail.events))


def _prevailing(ours: Run | None, theirs: Run) -> Run:
    """Whoever started last drives, and either tool can complete the run."""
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


# MERGED pipeline.gzkit:
# gzkit's own rows, folded in file order into the runs that it drives.


LAUNCH = "pipeline_launched"
_RETIRING = ("obpi_parked", "obpi_withdrawn", "obpi_superseded")
KINDS = frozenset(
    {
        LAUNCH,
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
# A row, with the id that its subject has today.
Named = tuple[str, Row]


class Record(Struct, frozen=True):
    trails: dict[str, Trail]
    # What ended each OBPI that is completed, parked, withdrawn or superseded, launched
    # or not.
    finished: dict[str, Event]
    # Ids that were given up, with the one that each now goes by.
    renamed: dict[str, str]


def read(rows: list[Row]) -> Record:
    named, renamed = _follow_renames(_unvoided(rows))
    named = _unrepudiated(named)
    return Record(_trails(named), _finished(named), renamed)


def _trails(named: list[Named]) -> dict[str, Trail]:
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
            add(obpi_id, row, _started(row))
            latest = obpi_id
        elif run and not run.ending:
            for draft in _effects(row, run):
                add(obpi_id, row, draft)
    return trails


def _finished(named: list[Named]) -> dict[str, Event]:
    # These are kept apart, because unparking undoes only the parking.
    parked: dict[str, Event] = {}
    closed: dict[str, Event] = {}
    for obpi_id, row in named:
        ending = _ending(row, "implement")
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
    return row.text("event") == LAUNCH and row.text("entry") != "audit"


def _started(row: Row) -> Started:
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


def _ending(row: Row, stage: Stage) -> Event | None:
    kind = row.text("event")
    if kind in _RETIRING:
        how = kind.removeprefix("obpi_")
        why = row.text("reason") or row.text("rationale")
        return Aborted(stage=stage, abort_reason=f"{how}: {why}")
    return Completed(final_stage=stage) if _completes(row) else None


def _effects(row: Row, run: Run) -> list[Event]:
    match row.text("event"):
        case "pipeline_stage_transition":
            return _transition(row, run)
        case "obpi_blocked_on_operator":
            action = row.text("next_operator_action") or None
            return [
                Blocked(
                    stage=run.stage,
                    blocker_reason=row.text("reason"),
                    required_action=action,
                )
            ]
        case "obpi_unblocked":
            return [Resumed(resume_stage=run.stage, cause="unblocked")]
    ending = _ending(row, run.stage)
    return [ending] if ending else []


def _transition(row: Row, run: Run) -> list[Event]:
    """The row's blockers replace those of the last transition. An operator's stay."""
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
    void = {}
    for row in distinct:
        if row.text("event") == "ledger_event_corrected":
            subject = (
                row.text("subject_event"),
                row.text("subject_id"),
                row.text("subject_ts"),
            )
            void[subject] = row.text("disposition") in ("void", "discharged")
    return [
        row
        for row in distinct
        if not void.get((row.text("event"), row.text("id"), row.text("ts")))
    ]


def _follow_renames(rows: list[Row]) -> tuple[list[Named], dict[str, str]]:
    """Going backwards keeps apart an id that was given up and then used again."""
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
    """An id without its slug stands for the launched one, if only one fits."""
    if obpi_id in launched:
        return obpi_id
    found = [
        other
        for other in launched
        if ids.abbreviates(obpi_id, other) and ids.same(obpi_id, other)
    ]
    return found[0] if len(found) == 1 else obpi_id


def _unrepudiated(named: list[Named]) -> list[Named]:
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
