"""Go back to work on a run, with its brief's scope. It must then be verified again."""

from gzhooks.cli.console import Parser
from gzhooks.cli.runs import add_base_option, add_optional_id, open_run, report_start
from gzhooks.runs.baseline import name_base
from gzhooks.runs.start import reopen
from gzhooks.runs.workspace import open_workspace


def build_parser() -> Parser:
    parser = Parser("reopen", __doc__)
    add_optional_id(parser, "your active run, or else the last that you completed")
    add_base_option(parser)
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    session, obpi_id = open_run(args.id, "reopen", or_last=True)
    with open_workspace(session) as workspace:
        base = name_base(workspace, args.base)
    return report_start(session, reopen(session, obpi_id, base), args.json)
