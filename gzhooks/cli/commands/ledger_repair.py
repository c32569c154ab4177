"""Keep both sides of a conflict, set damaged lines aside, restore dropped events."""

from gzhooks.cli.console import Parser, answer
from gzhooks.config.load import find_project
from gzhooks.ledger.validate import LedgerProblem
from gzhooks.state.repair import repair_ledger


def build_parser() -> Parser:
    return Parser("ledger repair", __doc__)


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    done, afterwards = repair_ledger(find_project())
    lines = [*done, "Stage and commit the ledger."] if done else ["Nothing to mend."]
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
