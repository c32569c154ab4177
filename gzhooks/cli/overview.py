"""The active runs as a table that ends with the next command.

This is the text of `gz state`. It is apart so that `--json` and `--short` load less.
"""

import os

from gzhooks.gate.refusals import stray_marker
from gzhooks.hints import Hint, NextCommand, Program, gzkit_command
from gzhooks.markers.advice import id_to_type, most_urgent, next_hint
from gzhooks.markers.elsewhere import RunElsewhere
from gzhooks.markers.files import is_idle, marker_paths
from gzhooks.markers.index import Marker
from gzhooks.markers.read import current_person
from gzhooks.paragraphs import Columns, Paragraph, Phrase, Toned, moment
from gzhooks.pipeline.scope import describe
from gzhooks.project.layout import Project
from gzhooks.text import one_line

_HEADER = ("OBPI", "STAGE", "OWNER", "UPDATED (UTC)", "SCOPE")
_ELSEWHERE = ("OBPI", "STAGE", "BRANCH", "WORKTREE")


def overview(
    project: Project, markers: list[Marker], elsewhere: list[RunElsewhere]
) -> list[Paragraph]:
    program = project.program
    start = Hint("To start one:", program.start("PATH"))
    if not markers and not elsewhere:
        lines: list[Paragraph] = ["No active run."]
        if marker_paths(project):
            adopt = "`--adopt` records a marker from before the ledger as a run."
            lines.append(f"{stray_marker(project)} {adopt}")
        return [*lines, start]

    person = current_person(project.root)
    away = {run.marker.obpi_id: run.marker for run in elsewhere}
    here = [marker for marker in markers if marker.obpi_id not in away]
    lines = []
    if here:
        lines += [Columns([_row(marker, person) for marker in here], _HEADER), ""]
    if elsewhere:
        rows = [_row_elsewhere(run) for run in elsewhere]
        lines += [
            Toned("In other worktrees:", "heading"),
            Columns(rows, _ELSEWHERE),
            "",
        ]
    everywhere = [*away.values(), *here]
    for marker in everywhere:
        for remark in _remarks(project, marker, person):
            lines.append([Toned(marker.obpi_id, "name"), f" {one_line(remark)}"])
    # Anyone can settle a conflict.
    own = [
        each for each in everywhere if each.counts_for(person) or each.gzhooks.conflict
    ]
    if not own:
        return [*lines, "You have no active run.", start]
    urgent = most_urgent(own)
    if urgent.gzhooks.next_step == "sync" and project.config.single_commit:
        return [*lines, Hint("To commit it:", program.done(urgent.obpi_id))]
    typed_id = id_to_type(urgent, own) if urgent in here else urgent.obpi_id
    return [*lines, next_hint(urgent, project, typed_id)]


def _row(marker: Marker, person: str) -> list[Phrase]:
    return [
        Toned(marker.obpi_id, "name"),
        _stage(marker),
        _owner(marker, person),
        Toned(moment(marker.updated_at), "faint"),
        describe(marker.gzhooks.allowed_paths),
    ]


def _row_elsewhere(run: RunElsewhere) -> list[Phrase]:
    return [
        Toned(run.marker.obpi_id, "name"),
        _stage(run.marker),
        run.checkout.branch or "(detached)",
        os.path.relpath(run.checkout.top),
    ]


def _stage(marker: Marker) -> Phrase:
    if marker.gzhooks.needs_upgrade:
        return Toned("closed", "bad")
    if marker.gzhooks.conflict:
        return Toned("conflict", "bad")
    if marker.blockers:
        return Toned(f"{marker.current_stage}, blocked", "warning")
    if marker.awaits_attestation:
        return Toned(marker.current_stage, "good")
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
    """Return what the reader should know of a run, each to follow its id."""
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
        take_up = program.resume(marker.obpi_id)
        remarks.append(f"is {details.holder}'s. To take it up: {take_up}")
    if details.missing:
        repair = program.repair_ledger()
        remarks.append(f"has lost an earlier event. To restore it: {repair}")
    if is_idle(project, marker.updated_at):
        resume, abort = _resume(marker, program), program.abort(marker.obpi_id)
        remarks.append(
            "is idle for over 24 hours, and gets no marker. "
            f"Resume it ({resume}) or end it ({abort})."
        )
    return remarks


def _resume(marker: Marker, program: Program) -> NextCommand:
    """Return the command that gives an idle run a new event."""
    if marker.driven_by_gzkit:
        return gzkit_command("obpi", "pipeline", marker.obpi_id)
    if marker.followed:
        return program.reopen(marker.obpi_id)
    return program.resume(marker.obpi_id)
