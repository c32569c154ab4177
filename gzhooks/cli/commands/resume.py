"""Go on with a run: clear its blockers, and take it up if it is a teammate's."""

from gzhooks.cli.console import Parser
from gzhooks.cli.runs import add_optional_id, open_run, report_start
from gzhooks.runs.start import resume


def build_parser() -> Parser:
    parser = Parser("resume", __doc__)
    add_optional_id(parser, "your paused run")
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    with open_run(args.id, "resume", paused=True) as (session, obpi_id):
        return report_start(session, resume(session, obpi_id), args.json)
