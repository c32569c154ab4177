"""Go back to work on a run, with its brief's scope. It must then be verified again."""

from gzhooks.cli.console import Parser
from gzhooks.cli.runs import add_base_option, add_optional_id, open_run, report_start
from gzhooks.runs.baseline import name_base
from gzhooks.runs.start import reopen


def build_parser() -> Parser:
    parser = Parser("reopen", __doc__)
    add_optional_id(parser, "your active run, or else the last that you completed")
    add_base_option(parser)
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    with open_run(args.id, "reopen", or_last=True) as (session, obpi_id):
        base = name_base(session, args.base)
        return report_start(session, reopen(session, obpi_id, base), args.json)
