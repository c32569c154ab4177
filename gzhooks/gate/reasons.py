"""The gate's refusals in words: what happened, why, and last the command to type."""

import os

from gzhooks.config.layout import MARKER_PREFIX, PLANS, Project
from gzhooks.errors import GzError, then_run
from gzhooks.pipeline.scope import describe, pattern_for
from gzhooks.state.index import Index, Marker
from gzhooks.text import one_line, quoted


def not_by_hand(project: Project, path: str) -> str:
    if project.is_ledger(path):
        what = f"{one_line(path)} is the pipeline's ledger, which only {project.program} commands write."
        return then_run(
            f"{what}\nTo see where the work stands and what comes next, run:",
            f"{project.program} state",
        )
    what = f"{one_line(path)} is a cache of the ledger, and editing it changes nothing."
    return then_run(f"{what}\nTo rebuild it, run:", f"{project.program} state --repair")


def fault(project: Project, error: Exception | None) -> str:
    if isinstance(error, GzError) and "\n" in error.hint:
        return f"Guarded files stay closed until this is fixed: {error}"
    if not isinstance(error, GzError | OSError | None):
        from gzhooks import crash

        what = crash.report(error)
    else:
        what = str(error)
    return then_run(
        f"Guarded files stay closed until this is fixed: {what}\nTo check, run:",
        f"{project.program} doctor",
    )


def closed(project: Project, path: str, covering: list[Marker]) -> str:
    for marker in covering:
        if marker.gzhooks.conflict:
            what = (
                f"{one_line(path)} belongs to {marker.obpi_id}, which is in conflict."
            )
            return then_run(
                f"{what}\nTo see the sides and settle it, run:", marker.next_command
            )
    marker = covering[-1]
    what = f"{one_line(path)} belongs to {marker.obpi_id}, which has reached {marker.current_stage}."
    advice = (
        "To change it, reopen the run. It must then be verified and attested again:"
    )
    return then_run(f"{what}\n{advice}", _reopen(project, marker))


def uncovered(index: Index, path: str, person: str) -> str:
    project, shown = index.project, one_line(path)
    for run in index.runs:
        if run.scope.covers(path):
            owner = one_line(run.marker.gzhooks.holder)
            what = f"{shown} belongs to {run.marker.obpi_id}, a run of {owner}'s, which does not open your gate."
            return then_run(
                f"{what}\nTo take it up, run:",
                f"{project.program} obpi pipeline {run.marker.obpi_id}",
            )
    if index.plan and not any(
        run.marker.obpi_id == index.plan.obpi_id for run in index.runs
    ):
        what = f"{shown} belongs to {index.plan.obpi_id}, whose plan passed its audit, but no run has started."
        return then_run(
            f"{what}\nTo start it, run:",
            f"{project.program} obpi pipeline {index.plan.obpi_id}",
        )
    if mine := [run.marker for run in index.runs if run.marker.counts_for(person)]:
        scopes = " and ".join(
            f"{marker.obpi_id} ({describe(marker.gzhooks.allowed_paths)})"
            for marker in mine
        )
        marker = mine[-1]
        what = f"{shown} is outside the scope of {scopes}."
        advice = (
            "If it belongs to this work, add it to the brief's Allowed Paths, then run:"
        )
        return then_run(f"{what}\n{advice}", _reopen(project, marker))
    what = f"{shown} is guarded, and you have no active run."
    if not index.runs and os.path.exists(project.path(f"{PLANS}/{MARKER_PREFIX}.json")):
        what += f"\n{stray_marker(project)}"
    advice = f"If the work has a brief, run `{project.program} obpi pipeline ID`. Otherwise name it and its paths:"
    return then_run(f"{what}\n{advice}", start_command(project, path))


def stray_marker(project: Project) -> str:
    return (
        "A marker names a run that the ledger lacks. If you stashed it, `git stash pop` brings it back; "
        f"if git discarded its events, `{project.program} state --repair` does."
    )


def start_command(project: Project, path: str) -> str:
    title = f"Change {path.rpartition('/')[2]}"
    return (
        f"{project.program} start {quoted(title)} --allow {quoted(pattern_for(path))}"
    )


def _reopen(project: Project, marker: Marker) -> str:
    if marker.gzhooks.driver == "gzkit":
        return f"uv run gz obpi pipeline {marker.obpi_id}"
    return f"{project.program} obpi pipeline {marker.obpi_id} --from=implement"
