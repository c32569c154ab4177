"""Write a brief and start its run: `obpi new`, then `obpi pipeline`."""

from gzhooks.cli.commands.obpi_new import add_brief_arguments, brief_request
from gzhooks.cli.console import Parser
from gzhooks.cli.runs import add_base_option, open_session, report_start
from gzhooks.runs.baseline import name_base
from gzhooks.runs.start import start_new


def build_parser() -> Parser:
    parser = Parser("start", __doc__)
    add_brief_arguments(parser)
    add_base_option(parser)
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    with open_session() as session:
        base = name_base(session, args.base)
        started = start_new(session, brief_request(args), base)
        return report_start(session, started, args.json)
