"""Show who did what, when (in UTC) and why. Without an id, list the recent runs."""

from gzhooks.cli.console import Parser, answer
from gzhooks.cli.runs import ID_HELP
from gzhooks.errors import GzError
from gzhooks.ledger.fold import fold, read_all
from gzhooks.paragraphs import Columns, Paragraph, Phrase, Toned
from gzhooks.pipeline import ids
from gzhooks.project.config import find_project
from gzhooks.project.layout import Project
from gzhooks.runs.log import (
    RunLog,
    duration,
    event_rows,
    logged,
    moment,
    name_commits,
    reverted_runs_of,
    runs_of,
)
from gzhooks.runs.lookup import full_id

_BAR_WIDTH = 32


def build_parser() -> Parser:
    parser = Parser("obpi log", __doc__)
    add_arguments(parser)
    return parser


def add_arguments(parser: Parser) -> None:
    parser.add_argument("id", nargs="?", help=ID_HELP)
    parser.add_argument(
        "--limit",
        type=int,
        default=20,
        metavar="N",
        help="how many recent runs (default 20)",
    )


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    project = find_project()
    if not args.id:
        return show_recent(project, args.limit, args.json)
    try:
        obpi_id = full_id(project, fold(project).state, args.id)
    except GzError as error:
        obpi_id = id_of_reverted(project, args.id, error)
    return show_one(project, obpi_id, args.json)


def id_of_reverted(project: Project, typed: str, unknown: GzError) -> str:
    """The id of a reverted run, for one that names nothing else. Or else it raises."""
    if unknown.code != "UNKNOWN_OBPI":
        raise unknown
    known = sorted({log.obpi_id for log in reverted_runs_of(project, ())})
    by_slug = [obpi_id for obpi_id in known if ids.has_slug(obpi_id, typed)]
    found = ids.pick(typed, known) or (by_slug and ids.only(typed, by_slug))
    if not found:
        raise unknown
    return found


def show_recent(project: Project, limit: int, as_json: bool) -> int:
    histories = read_all(project).values()
    logs = [log for history in histories for log in runs_of(history)]
    present = {each.event.payload_hash for one in histories for each in one.entries}
    logs += reverted_runs_of(project, present)
    logs.sort(key=lambda log: log.updated_at, reverse=True)
    logs = logs[: max(0, limit)]
    name_commits(project, logs)
    text: list[Paragraph] = ["No runs yet."]
    if logs:
        header = ("OBPI", "OUTCOME", "STARTED (UTC)", "TOOK", "COMMIT")
        text = [Columns([_row(log) for log in logs], header)]
    return answer(as_json, {"runs": logs}, text)


def _row(log: RunLog) -> list[Phrase]:
    return [
        Toned(log.obpi_id, "name"),
        _outcome(log),
        Toned(moment(log.started_at), "faint"),
        duration(sum(log.seconds.values())),
        (log.commit or "")[:10],
    ]


def _outcome(log: RunLog) -> str:
    return f"reverted in {log.reverted_in[:10]}" if log.reverted_in else log.outcome


def show_one(project: Project, obpi_id: str, as_json: bool) -> int:
    history = fold(project, {obpi_id}).history(obpi_id)
    present = {entry.event.payload_hash for entry in history.entries}
    reverted = [
        log for log in reverted_runs_of(project, present) if log.obpi_id == obpi_id
    ]
    logs = sorted([*runs_of(history), *reverted], key=lambda log: log.started_at)
    applied = {entry.event.payload_hash for entry in history.path}
    applied.update(str(event.payload_hash) for log in logs for event in log.events)
    others = [
        logged(entry.event)
        for entry in history.entries
        if entry.event.payload_hash not in applied
    ]
    name_commits(project, logs)
    blocks = [_timeline(log) for log in logs] or [[f"{obpi_id} has had no run."]]
    if others:
        title = "On other branches, and not part of this state:"
        blocks.append([Toned(title, "heading"), event_rows(others)])
    text = [line for block in blocks for line in ("", *block)]
    return answer(as_json, {"runs": logs, "other_events": others}, text[1:])


def _timeline(log: RunLog) -> list[Paragraph]:
    longest = max(log.seconds.values(), default=0) or 1
    bars: list[list[Phrase]] = []
    for stage, seconds in log.seconds.items():
        bar = "\u2588" * max(1, round(_BAR_WIDTH * seconds / longest))
        bars.append([stage, Toned(bar, "name"), duration(seconds)])
    return [
        Toned(f"{log.obpi_id}: {_outcome(log)}", "heading"),
        event_rows(log.events),
        "",
        Columns(bars, indent=2),
    ]
