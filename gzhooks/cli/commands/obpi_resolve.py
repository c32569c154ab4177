"""Show the sides of a conflict, and settle it. A completed side is kept by default."""

from gzhooks.cli.console import Parser, note
from gzhooks.cli.runs import ID_HELP, open_obpi, report, words
from gzhooks.paragraphs import Paragraph
from gzhooks.pipeline.commands import Resolve
from gzhooks.pipeline.history import History
from gzhooks.runs.log import event_rows, logged


def build_parser() -> Parser:
    parser = Parser("obpi resolve", __doc__)
    parser.add_argument("id", help=ID_HELP)
    parser.add_argument(
        "--keep",
        type=words,
        metavar="HASH",
        help="the side to keep, by the start of its hash",
    )
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    with open_obpi(args.id) as (session, obpi_id):
        for paragraph in _sides(session.history(obpi_id)):
            note(paragraph)
        recorded = session.record(obpi_id, Resolve(args.keep))
        kept = recorded.events[0].prev if recorded.events else None
        said = "There is no conflict."
        if kept:
            said = f"Kept side {kept[:12]}. Commit the ledger."
        return report(session, recorded, args.json, [said], kept=kept)


def _sides(history: History) -> list[Paragraph]:
    """Each side's own events, since the sides parted."""
    events = {entry.event.payload_hash: entry.event for entry in history.entries}
    sides = history.obpi.sides
    shared = set(events).intersection(*(side.lineage for side in sides))
    lines: list[Paragraph] = []
    for side in sides:
        standing = "no run"
        if side.run:
            standing = side.run.ending or side.run.stage
        lines.append(f"Side {side.head[:12]}: {standing}")
        own = [events[key] for key in side.lineage if key not in shared]
        lines.append(event_rows([logged(event) for event in own]))
    return lines
