"""Show the sides of a conflict and settle it by appending. A completed side is kept by default."""

from gzhooks.cli.console import Parser, note
from gzhooks.cli.runs import ID_HELP, open_obpi, report, words
from gzhooks.cli.tables import step_rows
from gzhooks.pipeline.commands import Resolve
from gzhooks.pipeline.history import History
from gzhooks.runs.lookup import history_of
from gzhooks.runs.record import record
from gzhooks.runs.timeline import step


def main(argv: list[str]) -> int:
    parser = Parser("obpi resolve", __doc__)
    parser.add_argument("id", help=ID_HELP)
    parser.add_argument(
        "--keep",
        type=words,
        metavar="HASH",
        help="the side to keep, by the start of its hash",
    )
    args = parser.parse_args(argv)
    project, obpi_id = open_obpi(args.id)
    for line in _sides(history_of(project, obpi_id)):
        note(line)
    outcome = record(project, obpi_id, Resolve(args.keep), note)
    kept = outcome.events[0].prev if outcome.events else None
    said = (
        f"Kept side {kept[:12]}. Commit the ledger."
        if kept
        else "There is no conflict."
    )
    return report(project, outcome, args.json, [said], kept=kept)


def _sides(history: History) -> list[str]:
    """Each side's own events, since the sides parted."""
    events = {entry.event.payload_hash: entry.event for entry in history.entries}
    sides = history.obpi.sides
    shared = set(events).intersection(*(side.lineage for side in sides))
    lines = []
    for side in sides:
        lines.append(
            f"Side {side.head[:12]}: {side.run.ending or side.run.stage if side.run else 'no run'}"
        )
        lines += step_rows(
            [step(events[key]) for key in side.lineage if key not in shared]
        )
    return lines
