"""Record what stops a run. Blockers add up, and keep it from the next stage."""

from gzhooks.cli.console import Parser
from gzhooks.cli.runs import ID_HELP, open_obpi, report, words
from gzhooks.pipeline.commands import Block


def build_parser() -> Parser:
    parser = Parser("obpi block", __doc__)
    parser.add_argument("id", help=ID_HELP)
    parser.add_argument("--reason", required=True, type=words, help="what stops it")
    parser.add_argument("--action", type=words, help="what a human must do")
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    with open_obpi(args.id) as (session, obpi_id):
        recorded = session.record(obpi_id, Block(args.reason, args.action))
        return report(session, recorded, args.json)
