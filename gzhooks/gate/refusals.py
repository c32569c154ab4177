"""Words the gate's refusals: what happened, why, and last the command to type."""

import os

from gzhooks.hints import Hint, NextCommand, gzkit_command, upgrade_hint
from gzhooks.markers.advice import id_to_type
from gzhooks.markers.index import Index, Marker
from gzhooks.pipeline.scope import (
    outside_scopes,
    pattern_for,
    patterns_for,
    widening_hint,
)
from gzhooks.project.layout import LATEST_MARKER, OUTBOX, SIGNERS, Project
from gzhooks.text import one_line


def refusal(what: str, advice: str, command: NextCommand) -> str:
    return f"{what}\n{Hint(advice, command)}"


def not_by_hand(project: Project, path: str) -> str:
    """The refusal for a write to the ledger or to one of its caches."""
    program, shown = project.program, one_line(path)
    if project.is_ledger(path):
        what = f"{shown} is the pipeline's ledger, which only {program} commands write."
        advice = "To see where the work stands and what comes next, run:"
        return refusal(what, advice, program.state())
    what = f"{shown} is a cache of the ledger, and editing it changes nothing."
    return refusal(what, "To rebuild it, run:", program.repair_markers())


def control_file(path: str) -> str:
    what = f"{path} controls the pipeline gate"
    if path == SIGNERS:
        what = f"{path} says who may sign"
    elif path.startswith(OUTBOX):
        what = f"{one_line(path)} says which events were delivered"
    return f"{what}, so a human decides on changes to it."


def fault(project: Project, error: Exception | None) -> str:
    """The refusal for any guarded path while the runs cannot be read."""
    from gzhooks.errors import GzError

    if isinstance(error, GzError | OSError | None):
        cause = str(error)
    else:
        from gzhooks import crash

        cause = crash.report(error)
    what = f"Guarded files stay closed until this is fixed: {cause}"
    if isinstance(error, GzError) and error.hint.command:
        return what
    return refusal(what, "To check, run:", project.program.doctor())


def closed(project: Project, path: str, covering: list[Marker]) -> str:
    """The refusal for a path that the person's runs cover, but do not open."""
    shown = one_line(path)
    for marker in covering:
        belongs = f"{shown} belongs to {marker.obpi_id}"
        if marker.gzhooks.needs_upgrade:
            what = f"{belongs}, which has an event from a newer version of gzhooks."
            return f"{what}\n{upgrade_hint(project.program)}"
        if marker.gzhooks.conflict:
            what = f"{belongs}, which is in conflict."
            resolve = project.program.resolve(marker.obpi_id)
            return refusal(what, "To see the sides and settle it, run:", resolve)
    marker = covering[-1]
    return refusal(
        f"{shown} belongs to {marker.obpi_id}, "
        f"which has reached {marker.current_stage}.",
        "To change it, reopen the run. It must then be verified and attested again:",
        reopening(project, marker),
    )


def uncovered(index: Index, path: str, person: str) -> str:
    """The refusal for a path that none of the person's runs covers."""
    program, shown = index.project.program, one_line(path)
    for run in index.runs:
        if run.scope.covers(path):
            return _teammates_run(index.project, path, run.marker)

    started = [run.marker.obpi_id for run in index.runs]
    if index.plan and index.plan.obpi_id not in started:
        what = (
            f"{shown} belongs to {index.plan.obpi_id}, whose plan passed its audit, "
            "but no run has started."
        )
        return refusal(what, "To start it, run:", program.enter(index.plan.obpi_id))

    own = widenable(index, person)
    if own:
        scopes = [(marker.obpi_id, marker.gzhooks.allowed_paths) for marker in own]
        return f"{shown} is {outside_scopes(scopes)}.\n{widening(index, [path], own)}"
    return _no_run(index, path)


def widenable(index: Index, person: str) -> list[Marker]:
    """The person's runs, but for any that needs an upgrade and so cannot be widened."""
    return [each for each in index.markers_of(person) if not each.gzhooks.needs_upgrade]


def widening(index: Index, paths: list[str], own: list[Marker]) -> Hint:
    """How to add the paths to the scope of the person's current run."""
    # Of the runs that are not paused, the one that was updated last is at work.
    marker = max(reversed(own), key=lambda each: not each.blockers)
    if marker.driven_by_gzkit:
        return widening_hint(reopening(index.project, marker), by_hand=True)
    patterns = patterns_for(paths, most=10)
    return widening_hint(index.project.program.allow(patterns, id_to_type(marker, own)))


def _teammates_run(project: Project, path: str, marker: Marker) -> str:
    """The refusal for a path that only someone else's run covers."""
    if marker.gzhooks.needs_upgrade:
        return closed(project, path, [marker])
    what = (
        f"{one_line(path)} belongs to {marker.obpi_id}, "
        f"a run of {one_line(marker.gzhooks.holder)}'s, which does not open your gate."
    )
    return refusal(what, "To take it up, run:", project.program.resume(marker.obpi_id))


def _no_run(index: Index, path: str) -> str:
    project, program = index.project, index.project.program
    what = f"{one_line(path)} is guarded, and you have no active run."
    if not index.runs and os.path.exists(project.path(LATEST_MARKER)):
        what += f"\n{stray_marker(project)}"
    advice = (
        f"To amend the work that you finished last, run `{program.reopen()}`; "
        f"to start a brief, `{program.enter('ID')}`.\n"
        "Otherwise name the work and its paths:"
    )
    name = path.rpartition("/")[2]
    start = program.start(pattern_for(path), title=f"Change {name}")
    return refusal(what, advice, start)


def stray_marker(project: Project) -> str:
    return (
        "A marker names a run that the ledger lacks. "
        "If you stashed it, `git stash pop` brings it back; "
        f"if git discarded its events, `{project.program.repair_markers()}` does."
    )


def reopening(project: Project, marker: Marker) -> NextCommand:
    """The command that reopens the run, for whichever tool drives it."""
    if marker.driven_by_gzkit:
        return gzkit_command("obpi", "pipeline", marker.obpi_id)
    return project.program.reopen(marker.obpi_id)
