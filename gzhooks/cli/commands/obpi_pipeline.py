"""Start a run or say where it stands; with --from, take it to a stage."""

from gzhooks.cli.console import Parser
from gzhooks.cli.progress import ShowProgress
from gzhooks.cli.runs import ID_HELP, describe_review, open_obpi, report, report_start
from gzhooks.pipeline.events import STAGES
from gzhooks.runs.ceremony import hold_ceremony
from gzhooks.runs.evidence import review
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.start import reopen, start
from gzhooks.runs.sync import sync
from gzhooks.runs.verify import verify


def main(argv: list[str]) -> int:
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
    parser.add_argument(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="with --from=verify: each command's limit",
    )
    args = parser.parse_args(argv)
    if args.commit and args.stage != "sync":
        parser.error("--commit goes with --from=sync")
    if args.timeout is not None and not (args.stage == "verify" and args.timeout > 0):
        parser.error("--timeout goes with --from=verify, and is above 0")
    session, obpi_id = open_obpi(args.id)
    project = session.project
    match args.stage:
        case "implement":
            return report_start(project, reopen(session, obpi_id), args.json)
        case "verify":
            again = project.program.verify(obpi_id)
            recorded = verify(
                session, obpi_id, ShowProgress(), again=again, limit=args.timeout
            )
            return _report_evidence(session, recorded, args.json)
        case "ceremony":
            return _report_evidence(session, hold_ceremony(session, obpi_id), args.json)
        case "sync":
            recorded = sync(session, obpi_id, commit=args.commit)
            lines = []
            if recorded.events and not args.commit:
                lines.append("Commit the ledger, which now records it.")
            return report(project, recorded, args.json, lines)
    return report_start(project, start(session, obpi_id), args.json)


def _report_evidence(session: Session, recorded: Recorded, as_json: bool) -> int:
    obpi = recorded.obpi
    evidence, lines = None, []
    if obpi.active:
        evidence = review(session.project, obpi.active, session.history(obpi.id))
        lines = describe_review(evidence)
    return report(session.project, recorded, as_json, lines, evidence=evidence)
