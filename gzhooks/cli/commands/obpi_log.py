"""Show who did what, when (in UTC) and why. Without an id, list the recent runs."""

from gzhooks.cli.console import Parser, answer
from gzhooks.cli.runs import ID_HELP
from gzhooks.cli.tables import duration, event_rows, moment, table
from gzhooks.config.layout import Project
from gzhooks.config.load import find_project
from gzhooks.ledger.fold import fold, read_all
from gzhooks.runs.lookup import full_id
from gzhooks.runs.timeline import RunLog, logged, runs_of

_BAR_WIDTH = 32


def main(argv: list[str]) -> int:
    parser = Parser("obpi log", __doc__)
    parser.add_argument("id", nargs="?", help=ID_HELP)
    parser.add_argument(
        "--limit",
        type=int,
        default=20,
        metavar="N",
        help="how many recent runs (default 20)",
    )
    args = parser.parse_args(argv)
    if args.id:
        return _one_obpi(find_project(), args.id, args.json)
    return _recent_runs(find_project(), max(0, args.limit), args.json)


def _recent_runs(project: Project, limit: int, as_json: bool) -> int:
    logs = [log for history in read_all(project).values() for log in runs_of(history)]
    logs.sort(key=lambda log: log.updated_at, reverse=True)
    logs = logs[:limit]
    rows = [("OBPI", "OUTCOME", "STARTED (UTC)", "TOOK")]
    for log in logs:
        took = duration(sum(log.seconds.values()))
        rows.append((log.obpi_id, log.outcome, moment(log.started_at), took))
    text = "\n".join(table(rows)) if logs else "No runs yet."
    return answer(as_json, {"runs": logs}, text)


def _one_obpi(project: Project, typed: str, as_json: bool) -> int:
    obpi_id = full_id(project, fold(project).state, typed)
    history = fold(project, {obpi_id}).history(obpi_id)
    logs = runs_of(history)
    applied = {entry.event.payload_hash for entry in history.path}
    others = [
        logged(entry.event)
        for entry in history.entries
        if entry.event.payload_hash not in applied
    ]
    blocks = [_timeline(log) for log in logs] or [[f"{obpi_id} has had no run."]]
    if others:
        title = "On other branches, and not part of this state:"
        blocks.append([title, *event_rows(others)])
    text = "\n\n".join("\n".join(lines) for lines in blocks)
    return answer(as_json, {"runs": logs, "other_events": others}, text)


def _timeline(log: RunLog) -> list[str]:
    longest = max(log.seconds.values(), default=0) or 1
    bars = (
        (
            stage,
            "\u2588" * max(1, round(_BAR_WIDTH * seconds / longest)),
            duration(seconds),
        )
        for stage, seconds in log.seconds.items()
    )
    return [
        f"{log.obpi_id}: {log.outcome}",
        *event_rows(log.events),
        "",
        *table(bars, "  "),
    ]
