"""Show the active runs. Markers are a cache of the ledger: check them against it, or rebuild them."""

from gzhooks.cli.console import Parser, note, say, say_json
from gzhooks.config.layout import Project
from gzhooks.config.locate import find_project, require_root
from gzhooks.state.index import Marker, read_state

_DRIFT = {
    "missing": ("is missing", "Rebuilt {}"),
    "stale": ("differs from the ledger", "Rewrote {}, which differed from the ledger"),
    "finished": (
        "belongs to no active run",
        "Removed {}, which belonged to no active run",
    ),
    "orphan": (
        "is unknown to the ledger",
        "Moved {} to .gzkit/cache/orphans/: the ledger knows nothing of it",
    ),
}


def main(argv: list[str]) -> int:
    parser = Parser("state", __doc__)
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument(
        "--repair", action="store_true", help="rebuild the markers from the ledger"
    )
    modes.add_argument(
        "--check", action="store_true", help="exit 1 if a marker differs; write nothing"
    )
    modes.add_argument(
        "--adopt",
        action="store_true",
        help="record markers that have no events as runs",
    )
    args = parser.parse_args(argv)
    if args.repair or args.check:
        return _compare(find_project(), args.json, repairing=args.repair)
    data: dict[str, object] = {}
    lines = []
    if args.adopt:
        from gzhooks.runs.adopt import adopt

        data["adopted"] = adopted = adopt(find_project(), note)
        lines = [f"Adopted {obpi_id}" for obpi_id in adopted] or ["Nothing to adopt."]
    index = read_state(require_root())
    _show(index.project, [run.marker for run in index.runs], args.json, lines, data)
    return 0


def _compare(project: Project, as_json: bool, *, repairing: bool) -> int:
    from gzhooks.state.repair import find_drift, repair

    markers, findings = repair(project, note) if repairing else find_drift(project)
    lines = [
        _DRIFT[found.state][1].format(found.path)
        if repairing
        else f"{found.path} {_DRIFT[found.state][0]}."
        for found in findings
    ]
    drift = [{"path": found.path, "state": found.state} for found in findings]
    if findings and not repairing and not as_json:
        say(
            "\n".join(
                [
                    *lines,
                    "To rebuild the markers:",
                    f"  {project.program} state --repair",
                ]
            )
        )
    else:
        lines = lines or ["The markers agree with the ledger."]
        _show(
            project,
            markers,
            as_json,
            lines,
            {"repaired" if repairing else "drift": drift},
        )
    return 1 if findings and not repairing else 0


def _show(
    project: Project,
    markers: list[Marker],
    as_json: bool,
    lines: list[str],
    data: dict[str, object],
) -> None:
    if as_json:
        say_json({"pipeline": {marker.obpi_id: marker for marker in markers}, **data})
        return
    from gzhooks.cli.overview import overview

    say("\n".join([*lines, *([""] if lines else []), *overview(project, markers)]))
