"""Keep both sides of a conflict, set damaged lines aside, restore dropped events."""

from gzhooks.cli.console import Parser, answer
from gzhooks.ledger.validate import LedgerProblem
from gzhooks.markers.repair import claim_stranded, repair_ledger, set_stranded_aside
from gzhooks.project.config import find_project


def build_parser() -> Parser:
    parser = Parser("ledger repair", __doc__)
    modes = parser.add_mutually_exclusive_group()
    for flag, text in (
        ("--claim", "only put this OBPI's stranded events in this branch's ledger"),
        ("--set-aside", "only move this OBPI's stranded events to .gzkit/set-aside/"),
    ):
        modes.add_argument(flag, metavar="ID", help=text)
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    project = find_project()
    if args.claim is not None:
        done, afterwards = claim_stranded(project, args.claim)
    elif args.set_aside is not None:
        done, afterwards = set_stranded_aside(project, args.set_aside)
    else:
        done, afterwards = repair_ledger(project)
    lines = list(done) or ["Nothing to mend."]
    if done and args.set_aside is None:
        lines.append("Stage and commit the ledger.")
    if afterwards.newer:
        lines.append(afterwards.describe_newer())
    lines += map(_describe, afterwards.problems)
    # A conflict is a state for a person to settle, and no failure of the repair.
    unmended = any(problem.code != "CONFLICT" for problem in afterwards.problems)
    data = {"changes": done, "problems": afterwards.problems}
    return answer(args.json, data, "\n".join(lines), int(unmended))


def _describe(problem: LedgerProblem) -> str:
    if problem.code == "CONFLICT":
        return f"{problem.message}. To settle it:\n  {problem.fix}"
    return (
        f"{problem.file}:{problem.line}: {problem.message}. "
        "Fetch any branch that holds what is missing, then repair again."
    )
