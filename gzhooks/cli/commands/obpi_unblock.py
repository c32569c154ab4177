"""Clear all of a run's blockers."""

from gzhooks.cli.console import Parser, note
from gzhooks.cli.runs import ID_HELP, open_obpi, report
from gzhooks.pipeline.commands import Unblock
from gzhooks.runs.record import record


def main(argv: list[str]) -> int:
    parser = Parser("obpi unblock", __doc__)
    parser.add_argument("id", help=ID_HELP)
    args = parser.parse_args(argv)
    project, obpi_id = open_obpi(args.id)
    return report(project, record(project, obpi_id, Unblock(), note), args.json)
