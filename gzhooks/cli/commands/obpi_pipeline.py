"""Start a run or say where it stands; with --from, take it to a stage."""

from gzhooks.cli.console import Parser, note
from gzhooks.cli.progress import verify_aloud
from gzhooks.cli.runs import ID_HELP, describe_review, open_obpi, report
from gzhooks.config.layout import Project
from gzhooks.pipeline.events import STAGES, Started
from gzhooks.runs.abort import find_handoff
from gzhooks.runs.ceremony import hold_ceremony
from gzhooks.runs.evidence import review
from gzhooks.runs.record import Recorded
from gzhooks.runs.start import reopen, start
from gzhooks.runs.sync import sync


def main(argv: list[str]) -> int:
    parser = Parser("obpi pipeline", __doc__)
    parser.add_argument("id", help=ID_HELP)
    parser.add_argument(
        "--from",
        dest="stage",
        choices=STAGES,
        help="reopen or record a new scope; run the checks; show the evidence; complete",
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
    project, obpi_id = open_obpi(args.id)
    match args.stage:
        case "verify":
            again = f"{project.program} obpi pipeline {obpi_id} --from=verify"
            return _report_evidence(
                project, verify_aloud(project, obpi_id, again, args.timeout), args.json
            )
        case "ceremony":
            return _report_evidence(
                project, hold_ceremony(project, obpi_id, note), args.json
            )
        case "sync":
            outcome = sync(project, obpi_id, note, commit=args.commit)
            reminder = (
                ["Commit the ledger, which now records it."]
                if outcome.events and not args.commit
                else []
            )
            return report(project, outcome, args.json, reminder)
    return report_start(
        project, (reopen if args.stage else start)(project, obpi_id, note), args.json
    )


def report_start(project: Project, outcome: Recorded, as_json: bool) -> int:
    run = outcome.obpi.run
    brief = run.brief.path if run and run.brief else None
    begun = any(isinstance(event, Started) for event in outcome.events)
    handoff = find_handoff(project, outcome.obpi.id) if begun else None
    lines = [
        f"{label}: {path}"
        for label, path in (("Brief", brief), ("Read the handoff", handoff))
        if path
    ]
    return report(project, outcome, as_json, lines, brief=brief, handoff=handoff)


def _report_evidence(project: Project, outcome: Recorded, as_json: bool) -> int:
    evidence = review(project, outcome.obpi.active) if outcome.obpi.active else None
    return report(
        project,
        outcome,
        as_json,
        describe_review(evidence) if evidence else [],
        evidence=evidence,
    )
