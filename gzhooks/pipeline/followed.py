"""Runs that other tools drive, read from their rows as events without a chain."""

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
