"""Run the formatters and the checks, and name changed files outside the scope."""

from gzhooks.cli.console import Parser
from gzhooks.cli.evidence import verify_and_report
from gzhooks.cli.runs import (
    add_base_option,
    add_optional_id,
    add_timeout_option,
    id_to_type,
    open_run,
)


def build_parser() -> Parser:
    parser = Parser("verify", __doc__)
    add_optional_id(parser)
    add_timeout_option(parser, "each command's limit")
    add_base_option(parser)
    return parser


def main(argv: list[str]) -> int:
    parser = build_parser()
    args = parser.parse_args(argv)
    if args.timeout is not None and not args.timeout > 0:
        parser.error("--timeout is above 0")
    with open_run(args.id, "verify") as (session, obpi_id):
        again = session.project.program.verify(id_to_type(session, obpi_id))
        return verify_and_report(session, obpi_id, again, args)
