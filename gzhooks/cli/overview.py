"""The active runs as a table that ends with the next command."""

from gzhooks.cli.tables import moment, table
from gzhooks.config.layout import Project
from gzhooks.errors import then_run
from gzhooks.gate.reasons import stray_marker
from gzhooks.pipeline.guidance import GZKIT
from gzhooks.pipeline.scope import describe
from gzhooks.state.index import Marker
from gzhooks.state.marker_files import is_idle, marker_paths
from gzhooks.state.person import current_person
from gzhooks.text import one_line


def overview(project: Project, markers: list[Marker]) -> list[str]:
    program = project.program
    start = then_run(
        "To start one:", f'{program} start "What the work is" --allow PATH'
    )
    if not markers:
        stray = f"{stray_marker(project)} `--adopt` records a marker from before the ledger as a run."
        return ["No active run.", *([stray] if marker_paths(project) else []), start]
    person = current_person(project.root)
    rows = [
        (
            marker.obpi_id,
            _stage(marker),
            _owner(marker, person),
            moment(marker.updated_at),
            describe(marker.gzhooks.allowed_paths),
        )
        for marker in markers
    ]
    lines = [*table([("OBPI", "STAGE", "OWNER", "UPDATED (UTC)", "SCOPE"), *rows]), ""]
    for marker in markers:
        lines += (
            f"{marker.obpi_id} {one_line(remark)}"
            for remark in _remarks(project, marker, person)
        )
    own = [
        marker
        for marker in markers
        if marker.counts_for(person) or marker.gzhooks.conflict
    ]
    if not own:
        return [*lines, "You have no active run.", start]
    urgent = max(
        reversed(own),
        key=lambda marker: (bool(marker.gzhooks.conflict), not marker.blockers),
    )
    if (
        urgent.current_stage == "ceremony"
        and urgent.next_command.endswith("=ceremony")
        and urgent.required_human_action
    ):
        return [
            *lines,
            then_run("Next, for a human:", f"{program} done {urgent.obpi_id}"),
        ]
    return [*lines, then_run("Next:", urgent.next_command)]


def _stage(marker: Marker) -> str:
    if marker.gzhooks.conflict:
        return "conflict"
    return marker.current_stage + (", blocked" if marker.blockers else "")


def _owner(marker: Marker, person: str) -> str:
    details = marker.gzhooks
    if details.driver != "gzhooks":
        return "gzkit" if details.driver == "gzkit" else "another tool"
    return "you" if details.holder == person else details.holder or "anyone"


def _remarks(project: Project, marker: Marker, person: str) -> list[str]:
    program, details = project.program, marker.gzhooks
    remarks = [f"is blocked: {reason}" for reason in marker.blockers]
    if marker.blockers and marker.required_human_action:
        remarks.append(f"needs: {marker.required_human_action}")
    if details.conflict:
        remarks.append(
            f"is in conflict: two branches advanced it ({', '.join(head[:12] for head in details.conflict)})."
        )
    elif not marker.counts_for(person):
        remarks.append(
            f"is {details.holder}'s. To take it up: {program} obpi pipeline {marker.obpi_id}"
        )
    if details.missing:
        remarks.append(
            f"has lost an earlier event. To restore it: {program} ledger repair"
        )
    if is_idle(project, marker.updated_at):
        resume = f"{GZKIT if details.driver == 'gzkit' else program} obpi pipeline {marker.obpi_id}"
        resume += " --from=implement" if details.driver == "other" else ""
        abort = f"{program} obpi abort {marker.obpi_id} --reason stale"
        remarks.append(
            f"is idle for over 24 hours, and gets no marker. Resume it ({resume}) or end it ({abort})."
        )
    return remarks
