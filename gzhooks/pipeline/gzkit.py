"""gzkit's own rows, folded in file order into the runs that it drives."""

from msgspec import Struct

from gzhooks.pipeline import ids
from gzhooks.pipeline.events import (
    Aborted,
    Blocked,
    Completed,
    Event,
    Resumed,
    Stage,
    StageEntered,
    Started,
    canonical,
)
from gzhooks.pipeline.followed import Row, Trail
from gzhooks.pipeline.state import Run, evolve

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
