"""`gz state`: show the active runs, and check or rebuild their markers.

Plain `gz state`, `--short` and `--json` have speed budgets, so each mode imports what
only it needs.
"""

import os

from gzhooks.cli.console import Arguments, answer, note, say, say_json
from gzhooks.errors import GzError
from gzhooks.hints import Hint
from gzhooks.markers.elsewhere import RunElsewhere, runs_elsewhere
from gzhooks.markers.index import Marker
from gzhooks.markers.read import current_person, read_state
from gzhooks.project.layout import Project, program_in
from gzhooks.project.locate import find_root, require_root
from gzhooks.text import inert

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
        say("\n".join([*lines, str(hint)]))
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
        say_json({"pipeline": here, "elsewhere": away, **data})
        return
    from gzhooks.cli.overview import overview

    if lines:
        say(*lines, "")
    say(*overview(project, markers, list(elsewhere.values())))


def _location(run: RunElsewhere) -> dict[str, str | None]:
    top, branch = run.checkout
    return {
        "worktree": inert(top),
        "branch": branch and inert(branch),
        "stage": run.marker.current_stage,
    }


def _show_status_line(as_json: bool) -> int:
    """Show the most urgent run in one line, for a status line or a prompt.

    A prompt is drawn in every folder, so outside a project this prints nothing.
    """
    root = find_root(os.path.realpath("."))
    if root is None:
        return answer(as_json, {"line": ""}, "") if as_json else 0
    try:
        line = _status_line(root)
    except GzError:
        line = f"unreadable: run {program_in(root).doctor()}"
    return answer(as_json, {"line": line}, line)


def _status_line(root: str) -> str:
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
        line = f"{marker.obpi_id}: {_describe_stage(marker)}"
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
    return f"{stage}, ready for review" if marker.awaits_attestation else stage
