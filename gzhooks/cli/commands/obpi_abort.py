"""End a run unfinished. Its files stay as they are, and it can be started again."""

from gzhooks.cli.console import Parser, note
from gzhooks.cli.runs import ID_HELP, open_obpi, report, words
from gzhooks.runs.abort import abort, find_handoff


def main(argv: list[str]) -> int:
    parser = Parser("obpi abort", __doc__)
    parser.add_argument("id", help=ID_HELP)
    parser.add_argument("--reason", required=True, type=words, help="why it ends")
    parser.add_argument(
        "--handoff", action="store_true", help="write a note for whoever starts it next"
    )
    args = parser.parse_args(argv)
    project, obpi_id = open_obpi(args.id)
    outcome = abort(project, obpi_id, args.reason, note, handoff=args.handoff)
    handoff = find_handoff(project, obpi_id) if args.handoff else None
    return report(
        project,
        outcome,
        args.json,
        [f"Handoff: {handoff}"] if handoff else [],
        handoff=handoff,
    )
