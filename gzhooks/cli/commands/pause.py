"""Set a run aside, so that you can start another. Its files stay as they are."""

from gzhooks.cli.console import Parser
from gzhooks.cli.runs import add_optional_id, open_run, report, words
from gzhooks.pipeline.commands import Block


def build_parser() -> Parser:
    parser = Parser("pause", __doc__)
    add_optional_id(parser)
    parser.add_argument("--reason", default="paused", type=words, help="what stops it")
    parser.add_argument("--action", type=words, help="what a human must do")
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    with open_run(args.id, "pause") as (session, obpi_id):
        recorded = session.record(obpi_id, Block(args.reason, args.action))
        return report(session, recorded, args.json)
