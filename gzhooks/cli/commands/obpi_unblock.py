"""Clear all of a run's blockers."""

from gzhooks.cli.console import Parser
from gzhooks.cli.runs import ID_HELP, open_obpi, report
from gzhooks.pipeline.commands import Unblock


def build_parser() -> Parser:
    parser = Parser("obpi unblock", __doc__)
    parser.add_argument("id", help=ID_HELP)
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    with open_obpi(args.id) as (session, obpi_id):
        recorded = session.record(obpi_id, Unblock())
        return report(session, recorded, args.json)
