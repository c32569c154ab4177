"""Turns state into markers. Their times come from events, so the same events give the same bytes."""

from collections.abc import Iterable

from gzhooks.pipeline import guidance
from gzhooks.pipeline.state import Obpi
from gzhooks.state.index import Details, Marker


def marker_for(obpi: Obpi, program: str) -> Marker | None:
    run = obpi.run
    if run is None:
        return None
    # A conflict closes the scope of every side, to the owners of every side.
    runs = [side.run for side in obpi.sides if side.run] or [run]
    allowed = (
        [path for each in runs for path in each.allowed_paths]
        if all(r.allowed_paths for r in runs)
        else []
    )
    return Marker(
        obpi_id=obpi.id,
        parent_adr=run.start.parent_adr,
        lane=run.start.lane,
        entry="full" if run.start.entry_point == "implement" else run.start.entry_point,
        execution_mode=run.mode,
        current_stage=run.stage,
        started_at=run.start.ts[:19] + "Z",
        updated_at=run.updated_at[:19] + "Z",
        receipt_state=run.start.receipt_state,
        nonce=run.nonce,
        blockers=tuple(blocker.reason for blocker in run.blockers),
        required_human_action=guidance.human_action(obpi, program),
        next_command=guidance.next_command(obpi, program),
        resume_point=guidance.resume_point(run),
        gzhooks=Details(
            allowed_paths=tuple(dict.fromkeys(allowed)),
            owners=tuple(sorted({owner for each in runs for owner in each.owners})),
            holder=run.holder.person,
            driver=run.driver,
            adopted=run.start.adopted,
            revision=obpi.revision,
            head=obpi.head,
            conflict=tuple(side.head for side in obpi.sides),
            missing=obpi.missing,
        ),
    )


def markers_for(obpis: Iterable[Obpi], program: str) -> list[Marker]:
    """Least recently updated first."""
    ordered = sorted(
        obpis, key=lambda obpi: (obpi.run.updated_at if obpi.run else "", obpi.id)
    )
    return [marker for obpi in ordered if (marker := marker_for(obpi, program))]
