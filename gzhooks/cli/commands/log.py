"""Show who did what, when (in UTC) and why. Without an id, list the recent runs."""

from gzhooks.cli.commands.obpi_log import (
    add_arguments,
    id_of_reverted,
    show_one,
    show_recent,
)
from gzhooks.cli.console import Parser, note
from gzhooks.errors import GzError
from gzhooks.ledger.fold import fold
from gzhooks.project.config import find_project
from gzhooks.runs.select import locate


def build_parser() -> Parser:
    parser = Parser("log", __doc__)
    add_arguments(parser)
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    project = find_project()
    if args.id is None:
        return show_recent(project, args.limit, args.json)
    try:
        project, obpi_id = locate(project, fold(project).state, args.id, note)
    except GzError as error:
        obpi_id = id_of_reverted(project, args.id, error)
    return show_one(project, obpi_id, args.json)
