"""The `ledger-guard` hook."""

from gzhooks.gate.commits.guard import check_ledger
from gzhooks.precommit.entry import tell
from gzhooks.precommit.index import staged_steps


def main() -> int:
    problems = [problem for step in staged_steps() for problem in check_ledger(step)]
    for problem in problems:
        tell(problem)
    return 1 if problems else 0
