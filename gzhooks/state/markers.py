"""Turns state into markers.

Their times come from events, so the same events give the same bytes.
"""

from collections.abc import Iterable

from gzhooks.hints import Program
from gzhooks.pipeline import guidance
from gzhooks.pipeline.state import Obpi, Run
from gzhooks.state.index import Details, Marker


def marker_for(obpi: Obpi, program: Program) -> Marker | None:
    run = obpi.run
    if run is None:
        return None
    entry = run.start.entry_point
    return Marker(
        obpi_id=obpi.id,
        parent_adr=run.start.parent_adr,
        lane=run.start.lane,
        entry="full" if entry == "implement" else entry,
        execution_mode=run.mode,
        current_stage=run.stage,
        started_at=run.start.ts[:19] + "Z",
        updated_at=run.updated_at[:19] + "Z",
        receipt_state=run.start.receipt_state,
        nonce=run.nonce,
        blockers=tuple(blocker.reason for blocker in run.blockers),
        required_human_action=guidance.human_action(obpi, program),
        next_command=str(guidance.next_command(obpi, program.in_full)),
        resume_point=guidance.resume_point(run),
        gzhooks=_details(obpi, run),
    )


def _details(obpi: Obpi, run: Run) -> Details:
    # A conflict closes the scope of every side, to the owners of every side.
    owners = {owner for rival in obpi.runs for owner in rival.owners}
    allowed = [path for rival in obpi.runs for path in rival.allowed_paths]
    if not all(rival.allowed_paths for rival in obpi.runs):
        allowed = []  # One of them covers every path.
    return Details(
        allowed_paths=tuple(dict.fromkeys(allowed)),
        owners=tuple(sorted(owners)),
        holder=run.holder.person,
        driver=run.driver,
        adopted=run.start.adopted,
        revision=obpi.revision,
        head=obpi.head,
        conflict=tuple(side.head for side in obpi.sides),
        missing=obpi.missing,
        needs_upgrade=obpi.needs_upgrade,
    )


def markers_for(obpis: Iterable[Obpi], program: Program) -> list[Marker]:
    """The least recently updated comes first."""
    markers = [marker_for(obpi, program) for obpi in sorted(obpis, key=_last_update)]
    return [marker for marker in markers if marker]


def _last_update(obpi: Obpi) -> tuple[str, str]:
    return obpi.run.updated_at if obpi.run else "", obpi.id
