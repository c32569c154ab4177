"""The active runs as a table that ends with the next command."""

from gzhooks.cli.tables import moment, table
from gzhooks.config.layout import Project
from gzhooks.gate.reasons import stray_marker
from gzhooks.hints import Hint, NextCommand, Program, gzkit_command, upgrade_hint
from gzhooks.pipeline.scope import describe
from gzhooks.state.index import Marker
from gzhooks.state.marker_files import is_idle, marker_paths
from gzhooks.state.person import current_person
from gzhooks.text import one_line

_HEADER = ("OBPI", "STAGE", "OWNER", "UPDATED (UTC)", "SCOPE")


def overview(project: Project, markers: list[Marker]) -> list[str]:
    start = str(Hint("To start one:", project.program.start("PATH")))
    if not markers:
        lines = ["No active run."]
        if marker_paths(project):
            adopt = "`--adopt` records a marker from before the ledger as a run."
            lines.append(f"{stray_marker(project)} {adopt}")
        return [*lines, start]

    person = current_person(project.root)
    lines = table([_HEADER, *(_row(marker, person) for marker in markers)])
    lines.append("")
    for marker in markers:
        for remark in _remarks(project, marker, person):
            lines.append(f"{marker.obpi_id} {one_line(remark)}")
    # Anyone can settle a conflict.
    own = [each for each in markers if each.counts_for(person) or each.gzhooks.conflict]
    if not own:
        return [*lines, "You have no active run.", start]
    # Of equals, the one that was updated last wins.
    most_urgent = max(reversed(own), key=_urgency)
    return [*lines, _next_step(most_urgent, project.program)]


def _urgency(marker: Marker) -> tuple[bool, bool, bool]:
    details = marker.gzhooks
    return not details.needs_upgrade, bool(details.conflict), not marker.blockers


def _next_step(marker: Marker, program: Program) -> str:
    if marker.gzhooks.needs_upgrade:
        return str(upgrade_hint(program))
    if marker.awaits_attestation:
        return str(Hint("Next, for a human:", program.done(marker.obpi_id)))
    return f"Next:\n  {marker.next_command}"


def _row(marker: Marker, person: str) -> tuple[str, ...]:
    return (
        marker.obpi_id,
        _stage(marker),
        _owner(marker, person),
        moment(marker.updated_at),
        describe(marker.gzhooks.allowed_paths),
    )


def _stage(marker: Marker) -> str:
    if marker.gzhooks.needs_upgrade:
        return "closed"
    if marker.gzhooks.conflict:
        return "conflict"
    if marker.blockers:
        return f"{marker.current_stage}, blocked"
    return marker.current_stage


def _owner(marker: Marker, person: str) -> str:
    if marker.driven_by_gzkit:
        return "gzkit"
    if marker.followed:
        return "another tool"
    if marker.gzhooks.holder == person:
        return "you"
    return marker.gzhooks.holder or "anyone"


def _remarks(project: Project, marker: Marker, person: str) -> list[str]:
    program, details = project.program, marker.gzhooks
    if details.needs_upgrade:
        return ["has an event from a newer version of gzhooks. Upgrade to work on it."]
    remarks = [f"is blocked: {reason}" for reason in marker.blockers]
    if marker.blockers and marker.required_human_action:
        remarks.append(f"needs: {marker.required_human_action}")
    if details.conflict:
        heads = ", ".join(head[:12] for head in details.conflict)
        remarks.append(f"is in conflict: two branches advanced it ({heads}).")
    elif not marker.counts_for(person):
        take_up = program.enter(marker.obpi_id)
        remarks.append(f"is {details.holder}'s. To take it up: {take_up}")
    if details.missing:
        repair = program.repair_ledger()
        remarks.append(f"has lost an earlier event. To restore it: {repair}")
    if is_idle(project, marker.updated_at):
        resume, abort = _resume(marker, program), program.abort(marker.obpi_id, "stale")
        remarks.append(
            "is idle for over 24 hours, and gets no marker. "
            f"Resume it ({resume}) or end it ({abort})."
        )
    return remarks


def _resume(marker: Marker, program: Program) -> NextCommand:
    """The command that gives an idle run a new event."""
    if marker.driven_by_gzkit:
        return gzkit_command("obpi", "pipeline", marker.obpi_id)
    if marker.followed:
        return program.reopen(marker.obpi_id)
    return program.enter(marker.obpi_id)
