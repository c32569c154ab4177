"""End a run unfinished. Its files stay as they are, and it can be started again."""

from argparse import Namespace

from gzhooks.cli.console import Parser
from gzhooks.cli.runs import ID_HELP, open_obpi, report, words
from gzhooks.runs.abort import abort, find_handoff
from gzhooks.runs.session import Session


def build_parser() -> Parser:
    parser = Parser("obpi abort", __doc__)
    parser.add_argument("id", help=ID_HELP)
    parser.add_argument("--reason", required=True, type=words, help="why it ends")
    add_handoff_option(parser)
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    with open_obpi(args.id) as (session, obpi_id):
        return abort_and_report(session, obpi_id, args)


def add_handoff_option(parser: Parser) -> None:
    parser.add_argument(
        "--handoff", action="store_true", help="write a note for whoever starts it next"
    )


def abort_and_report(session: Session, obpi_id: str, args: Namespace) -> int:
    recorded = abort(session, obpi_id, args.reason, handoff=args.handoff)
    handoff = find_handoff(session.project, obpi_id) if args.handoff else None
    lines = [f"Handoff: {handoff}"] if handoff else []
    return report(session, recorded, args.json, lines, handoff=handoff)
