"""End a run unfinished. Its files stay as they are, and it can be started again."""

from gzhooks.cli.commands.obpi_abort import abort_and_report, add_handoff_option
from gzhooks.cli.console import Parser
from gzhooks.cli.runs import add_optional_id, open_run, words


def build_parser() -> Parser:
    parser = Parser("abort", __doc__)
    add_optional_id(parser)
    parser.add_argument("--reason", default="dropped", type=words, help="why it ends")
    add_handoff_option(parser)
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    with open_run(args.id, "abort") as (session, obpi_id):
        return abort_and_report(session, obpi_id, args)
