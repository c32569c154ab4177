"""Show the active runs, in every worktree. Check their markers, or rebuild them."""

from gzhooks.cli.console import Parser, note, say, say_json
from gzhooks.hints import Hint
from gzhooks.markers.elsewhere import RunElsewhere, runs_elsewhere
from gzhooks.markers.index import Marker
from gzhooks.markers.read import read_state
from gzhooks.project.layout import Project
from gzhooks.project.locate import require_root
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


def build_parser() -> Parser:
    parser = Parser("state", __doc__)
    modes = parser.add_mutually_exclusive_group()
    for flag, text in (
        ("--short", "print one line, for a status line or a prompt"),
        ("--repair", "rebuild the markers from the ledger"),
        ("--check", "exit 1 if a marker differs; write nothing"),
        ("--adopt", "record markers that have no events as runs"),
    ):
        modes.add_argument(flag, action="store_true", help=text)
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    if args.short:
        from gzhooks.cli.status_line import show_status_line

        return show_status_line(args.json)
    if not (args.repair or args.check or args.adopt):
        return _show_active(require_root(), args.json, [], {})

    # Plain `gz state` has a speed budget, so each mode imports what only it needs.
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
        away = {obpi_id: _whereabouts(run) for obpi_id, run in elsewhere.items()}
        say_json({"pipeline": here, "elsewhere": away, **data})
        return
    from gzhooks.cli.overview import overview

    if lines:
        say(*lines, "")
    say(*overview(project, markers, list(elsewhere.values())))


def _whereabouts(run: RunElsewhere) -> dict[str, str | None]:
    top, branch = run.checkout
    return {
        "worktree": inert(top),
        "branch": branch and inert(branch),
        "stage": run.marker.current_stage,
    }
