"""`gz state`: show the active runs, and check or rebuild their markers.

`--short` and `--json` have speed budgets, so each mode imports what only it needs.
"""

import os

from gzhooks.cli.console import Arguments, answer, note, say, say_json
from gzhooks.errors import GzError
from gzhooks.hints import Hint, NextCommand, Program, gzkit_command
from gzhooks.markers.index import Marker
from gzhooks.markers.other_worktrees import RunElsewhere, runs_elsewhere
from gzhooks.markers.read import current_person, read_state
from gzhooks.paragraphs import Columns, Paragraph, Phrase, Toned, moment
from gzhooks.pipeline.scope import describe
from gzhooks.pipeline.slugs import names_for
from gzhooks.project import find_root, require_root
from gzhooks.project.layout import Project, program_in
from gzhooks.text import inert, one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gzhooks.review.rejections import Rejection

_AGREE = "The markers agree with the ledger."
_FOUND = {
    "missing": "{} is missing.",
    "stale": "{} differs from the ledger.",
    "finished": "{} belongs to no active run.",
    "orphan": "{} is unknown to the ledger.",
}
_REPAIRED = {
    "missing": "Rebuilt {}",
    "stale": "Rewrote {}, which differed from the ledger",
    "finished": "Removed {}, which belonged to no active run",
    "orphan": "Moved {} to .gzkit/cache/orphans/: the ledger knows nothing of it",
}
_HEADER = ("RUN", "STAGE", "OWNER", "UPDATED (UTC)", "SCOPE")
_ELSEWHERE = ("RUN", "STAGE", "BRANCH", "WORKTREE")


def cmd_state(args: Arguments) -> int:
    if args.short:
        return _show_status_line(args.json)
    if not (args.repair or args.check or args.adopt):
        return _show_active(require_root(), args.json, [], {})

    from gzhooks.project.config import find_project

    if args.repair:
        return _repair(find_project(), args.json)
    if args.check:
        return _check(find_project(), args.json)
    return _adopt(find_project(), args.json)


def _repair(project: Project, as_json: bool) -> int:
    from gzhooks.markers.repair import repair_markers

    markers, drift = repair_markers(project, note)
    lines = [_REPAIRED[each.state].format(each.path) for each in drift]
    repaired = [{"path": each.path, "state": each.state} for each in drift]
    _show(project, markers, as_json, lines or [_AGREE], {"repaired": repaired})
    return 0


def _check(project: Project, as_json: bool) -> int:
    from gzhooks.markers.repair import find_drift

    markers, drift = find_drift(project)
    if drift and not as_json:
        lines = [_FOUND[each.state].format(each.path) for each in drift]
        hint = Hint("To rebuild the markers:", project.program.repair_markers())
        say(*lines, str(hint))
    else:
        found = [{"path": each.path, "state": each.state} for each in drift]
        _show(project, markers, as_json, [_AGREE], {"drift": found})
    return 1 if drift else 0


def _adopt(project: Project, as_json: bool) -> int:
    from gzhooks.runs.adopt import adopt

    adopted = adopt(project, note)
    lines = [f"Adopted {obpi_id}" for obpi_id in adopted] or ["Nothing to adopt."]
    return _show_active(project.root, as_json, lines, {"adopted": adopted})


def _show_active(
    root: str, as_json: bool, lines: list[str], data: dict[str, object]
) -> int:
    index = read_state(root)
    _show(index.project, [run.marker for run in index.runs], as_json, lines, data)
    return 0


def _show(
    project: Project,
    markers: list[Marker],
    as_json: bool,
    lines: list[str],
    data: dict[str, object],
) -> None:
    """Show the runs after `lines` in text, or beside `data` in JSON."""
    elsewhere = runs_elsewhere(project, markers)
    if as_json:
        here = {marker.obpi_id: marker for marker in markers}
        away = {obpi_id: _location(run) for obpi_id, run in elsewhere.items()}
        sent_back = _rejections(project, markers)
        say_json({"pipeline": here, "elsewhere": away, "rejections": sent_back, **data})
        return
    if lines:
        say(*lines, "")
    say(*_overview(project, markers, elsewhere))


def _rejections(
    project: Project, markers: list[Marker]
) -> dict[str, "list[Rejection]"]:
    """The reviewers' words on each of these runs that was sent back, by its id."""
    ids = [marker.obpi_id for marker in markers if marker.gzhooks.sent_back]
    if not ids:
        return {}
    from gzhooks.review.rejections import read_rejections

    return {obpi_id: read_rejections(project, obpi_id) for obpi_id in ids}


def _location(run: RunElsewhere) -> dict[str, str | None]:
    top, branch = run.checkout
    return {
        "worktree": inert(top),
        "branch": branch and inert(branch),
        "stage": run.marker.current_stage,
    }


def _overview(
    project: Project, markers: list[Marker], elsewhere: dict[str, RunElsewhere]
) -> list[Paragraph]:
    """Return the active runs as a table, with remarks and the next command."""
    from gzhooks.gate.writes import stray_marker
    from gzhooks.markers.advice import most_urgent, next_hint
    from gzhooks.markers.files import marker_paths
    from gzhooks.markers.index import id_to_type
    from gzhooks.markers.merged import describe_merged, merged_runs

    program = project.program
    start = Hint("To start one:", program.start("PATH"))
    if not markers and not elsewhere:
        lines: list[Paragraph] = ["No active run."]
        if marker_paths(project):
            adopt = "`--adopt` records a marker from before the ledger as a run."
            lines.append(f"{stray_marker(project)} {adopt}")
        return [*lines, start]

    person = current_person(project.root)
    here = [marker for marker in markers if marker.obpi_id not in elsewhere]
    plain_names = names_for([*(marker.obpi_id for marker in here), *elsewhere])
    names = {obpi_id: Toned(name, "name") for obpi_id, name in plain_names.items()}
    lines = []
    if here:
        rows = [[names[marker.obpi_id], *_row(marker, person)] for marker in here]
        lines += [Columns(rows, _HEADER), ""]
    if elsewhere:
        rows = [[names[key], *_row_elsewhere(run)] for key, run in elsewhere.items()]
        title = Toned("In other worktrees:", "heading")
        lines += [title, Columns(rows, _ELSEWHERE), ""]
    everywhere = [run.marker for run in elsewhere.values()] + here
    merged = merged_runs(project, here)
    for obpi_id in sorted(merged):
        lines.append([names[obpi_id], f" {describe_merged(project, obpi_id)}"])
    everywhere = [marker for marker in everywhere if marker.obpi_id not in merged]
    for marker in everywhere:
        for remark in _remarks(project, marker, person):
            lines.append([names[marker.obpi_id], f" {one_line(remark)}"])
    for obpi_id, rejections in _rejections(project, here).items():
        from gzhooks.review.rejections import describe_rejections

        lines.append([names[obpi_id], " was reviewed, and a human asked for changes."])
        lines += [*describe_rejections(rejections), ""]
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
        _stage(marker),
        _owner(marker, person),
        Toned(moment(marker.updated_at), "faint"),
        describe(marker.gzhooks.allowed_paths),
    ]


def _row_elsewhere(run: RunElsewhere) -> list[Phrase]:
    return [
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
    if marker.is_sent_back:
        return Toned(f"{marker.current_stage}, sent back", "warning")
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
    """Return remarks on a run. Each ends a sentence that begins with its name."""
    from gzhooks.markers.files import is_idle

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


def _show_status_line(as_json: bool) -> int:
    """Show the most urgent run in one line, for a status line or a prompt.

    A prompt is drawn in every folder, so outside a project this prints nothing.
    """
    root = find_root(os.path.realpath("."))
    if root is None:
        return answer(as_json, {"line": ""}) if as_json else 0
    try:
        line = _status_line(root, with_id=as_json)
    except GzError:
        line = f"unreadable: run {program_in(root).doctor()}"
    return answer(as_json, {"line": line}, line)


def _status_line(root: str, *, with_id: bool) -> str:
    from gzhooks.markers.advice import most_urgent

    index = read_state(root)
    markers = [run.marker for run in index.runs]
    away = runs_elsewhere(index.project, markers)
    person = current_person(root) if markers or away else ""
    here = [
        marker
        for marker in markers
        if marker.counts_for(person) and marker.obpi_id not in away
    ]
    line = "no run"
    if here:
        marker = most_urgent(here)
        name = marker.obpi_id
        if not with_id:
            name = names_for([*(each.obpi_id for each in markers), *away])[name]
        line = f"{name}: {_describe_stage(marker)}"
    own_elsewhere = [run for run in away.values() if run.marker.counts_for(person)]
    more = len(here[1:]) + len(own_elsewhere)
    return f"{line} (+{more} more)" if more else line


def _describe_stage(marker: Marker) -> str:
    stage = marker.current_stage
    if marker.gzhooks.needs_upgrade:
        return "closed, upgrade gzhooks"
    if marker.gzhooks.conflict:
        return "conflict"
    if marker.blockers:
        return f"{stage}, blocked"
    if marker.is_sent_back:
        return f"{stage}, sent back"
    return f"{stage}, ready for review" if marker.awaits_attestation else stage
