"""Start a run or say where it stands; with --from, take it to a stage."""

from argparse import Namespace

from gzhooks.cli.console import Parser
from gzhooks.cli.evidence import report_evidence, verify_and_report
from gzhooks.cli.runs import (
    ID_HELP,
    add_base_option,
    add_timeout_option,
    open_obpi,
    report,
    report_start,
)
from gzhooks.done.attest import show_evidence
from gzhooks.done.commit import sync
from gzhooks.pipeline.events import STAGES
from gzhooks.runs.baseline import name_base
from gzhooks.runs.session import Session
from gzhooks.runs.start import reopen, start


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
    with open_obpi(args.id) as (session, obpi_id):
        return _advance(session, obpi_id, args)


def _advance(session: Session, obpi_id: str, args: Namespace) -> int:
    project = session.project
    base = name_base(session, args.base)
    match args.stage:
        case "implement":
            return report_start(session, reopen(session, obpi_id, base), args.json)
        case "verify":
            again = project.program.verify(obpi_id)
            return verify_and_report(session, obpi_id, again, args)
        case "ceremony":
            recorded, work = show_evidence(session, obpi_id)
            return report_evidence(session, recorded, work, args.json)
        case "sync":
            recorded = sync(session, obpi_id, commit=args.commit)
            lines = []
            if recorded.events and not args.commit:
                lines.append("Commit the ledger, which now records it.")
            return report(session, recorded, args.json, lines)
    return report_start(session, start(session, obpi_id, base), args.json)
