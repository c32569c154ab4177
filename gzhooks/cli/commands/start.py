"""Write a brief and start its run: `obpi new`, then `obpi pipeline`."""

from gzhooks.cli.commands.obpi_new import parse_request
from gzhooks.cli.console import Parser
from gzhooks.cli.runs import add_base_option, open_session, report_start
from gzhooks.runs.baseline import name_base
from gzhooks.runs.start import start_new
from gzhooks.runs.workspace import open_workspace


def main(argv: list[str]) -> int:
    parser = Parser("start", __doc__)
    add_base_option(parser)
    request, args = parse_request(parser, argv)
    session = open_session()
    with open_workspace(session) as workspace:
        base = name_base(workspace, args.base)
    return report_start(session.project, start_new(session, request, base), args.json)
