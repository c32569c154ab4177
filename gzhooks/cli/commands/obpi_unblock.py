"""Clear all of a run's blockers."""

from gzhooks.cli.console import Parser
from gzhooks.cli.runs import ID_HELP, open_obpi, report
from gzhooks.pipeline.commands import Unblock


def main(argv: list[str]) -> int:
    parser = Parser("obpi unblock", __doc__)
    parser.add_argument("id", help=ID_HELP)
    args = parser.parse_args(argv)
    session, obpi_id = open_obpi(args.id)
    recorded = session.record(obpi_id, Unblock())
    return report(session.project, recorded, args.json)
