"""Show who did what, when and why. Without an id, the recent runs and how each ended. Times are UTC."""

from gzhooks.cli.console import Parser, answer
from gzhooks.cli.runs import ID_HELP
from gzhooks.cli.tables import duration, moment, step_rows, table
from gzhooks.config.locate import find_project
from gzhooks.ledger.fold import read_all
from gzhooks.runs.lookup import full_id, history_of
from gzhooks.runs.timeline import RunLog, runs_of, step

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
    project = find_project()
    if not args.id:
        logs = [
            log for history in read_all(project).values() for log in runs_of(history)
        ]
        logs = sorted(logs, key=lambda log: log.updated_at, reverse=True)[
            : max(0, args.limit)
        ]
        rows = [
            (
                log.obpi_id,
                log.outcome,
                moment(log.started_at),
                duration(sum(log.seconds.values())),
            )
            for log in logs
        ]
        header = ("OBPI", "OUTCOME", "STARTED (UTC)", "TOOK")
        text = "\n".join(table([header, *rows])) if logs else "No runs yet."
        return answer(args.json, {"runs": logs}, text)
    history = history_of(project, full_id(project, args.id))
    logs, applied = (
        runs_of(history),
        {entry.event.payload_hash for entry in history.path},
    )
    others = [
        step(entry.event)
        for entry in history.entries
        if entry.event.payload_hash not in applied
    ]
    blocks = ["\n".join(_timeline(log)) for log in logs] or [
        f"{history.obpi.id} has had no run."
    ]
    if others:
        blocks.append(
            "\n".join(
                ["On other branches, and not part of this state:", *step_rows(others)]
            )
        )
    return answer(
        args.json, {"runs": logs, "other_events": others}, "\n\n".join(blocks)
    )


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
        *step_rows(log.events),
        "",
        *table(bars, "  "),
    ]
