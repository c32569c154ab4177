"""Start a run or say where it stands; with --from, take it to a stage."""

from argparse import Namespace

from gzhooks.cli.console import Parser
from gzhooks.cli.evidence import report_evidence
from gzhooks.cli.progress import ShowProgress
from gzhooks.cli.runs import (
    ID_HELP,
    add_base_option,
    add_timeout_option,
    open_obpi,
    report,
    report_start,
)
from gzhooks.pipeline.events import STAGES
from gzhooks.runs.baseline import name_base
from gzhooks.runs.ceremony import hold_ceremony
from gzhooks.runs.start import reopen, start
from gzhooks.runs.sync import sync
from gzhooks.runs.verify import verify
from gzhooks.runs.workspace import Workspace, open_workspace


def build_parser() -> Parser:
    parser = Parser("obpi pipeline", __doc__)
    parser.add_argument("id", help=ID_HELP)
    parser.add_argument(
        "--from",
        dest="stage",
        choices=STAGES,
        help=(
            "reopen or record a new scope; run the checks; show the evidence; complete"
        ),
    )
    parser.add_argument(
        "--commit", action="store_true", help="with --from=sync: make the commits"
    )
    add_timeout_option(parser, "with --from=verify: each command's limit")
    add_base_option(parser)
    return parser


def main(argv: list[str]) -> int:
    parser = build_parser()
    args = parser.parse_args(argv)
    if args.commit and args.stage != "sync":
        parser.error("--commit goes with --from=sync")
    if args.timeout is not None and not (args.stage == "verify" and args.timeout > 0):
        parser.error("--timeout goes with --from=verify, and is above 0")
    if args.base and args.stage in ("ceremony", "sync"):
        parser.error("--base goes with a start, --from=implement or --from=verify")
    session, obpi_id = open_obpi(args.id)
    with open_workspace(session) as workspace:
        return _advance(workspace, obpi_id, args)


def _advance(workspace: Workspace, obpi_id: str, args: Namespace) -> int:
    session, project = workspace.session, workspace.project
    base = name_base(workspace, args.base)
    match args.stage:
        case "implement":
            return report_start(session, reopen(session, obpi_id, base), args.json)
        case "verify":
            recorded = verify(
                workspace,
                obpi_id,
                ShowProgress(),
                again=project.program.verify(obpi_id),
                limit=args.timeout,
                base=base,
            )
            return report_evidence(workspace, recorded, args.json)
        case "ceremony":
            recorded = hold_ceremony(workspace, obpi_id)
            return report_evidence(workspace, recorded, args.json)
        case "sync":
            recorded = sync(workspace, obpi_id, commit=args.commit)
            lines = []
            if recorded.events and not args.commit:
                lines.append("Commit the ledger, which now records it.")
            return report(session, recorded, args.json, lines)
    return report_start(session, start(session, obpi_id, base), args.json)
