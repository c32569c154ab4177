"""Write a brief and start its run: `obpi new`, then `obpi pipeline`."""

from gzhooks.cli.commands.obpi_new import parse_request
from gzhooks.cli.console import Parser
from gzhooks.cli.runs import open_session, report_start
from gzhooks.runs.start import start_new


def main(argv: list[str]) -> int:
    request, as_json = parse_request(Parser("start", __doc__), argv)
    session = open_session()
    return report_start(session.project, start_new(session, request), as_json)
