"""Run the formatters and the checks, and name changed files outside the scope."""

from gzhooks.cli.console import Parser
from gzhooks.cli.evidence import report_evidence
from gzhooks.cli.progress import ShowProgress
from gzhooks.cli.runs import (
    add_base_option,
    add_optional_id,
    add_timeout_option,
    id_to_type,
    open_run,
)
from gzhooks.runs.baseline import name_base
from gzhooks.runs.verify import verify
from gzhooks.runs.workspace import open_workspace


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
    session, obpi_id = open_run(args.id, "verify")
    with open_workspace(session) as workspace:
        recorded = verify(
            workspace,
            obpi_id,
            ShowProgress(),
            again=session.project.program.verify(id_to_type(session, obpi_id)),
            limit=args.timeout,
            base=name_base(workspace, args.base),
        )
        return report_evidence(workspace, recorded, args.json)
