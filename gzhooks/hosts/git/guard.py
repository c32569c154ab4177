"""The `ledger-guard` hook."""

from gzhooks.audit.guard import check_staged_ledger
from gzhooks.hosts.git.entry import tell
from gzhooks.hosts.git.index import staged_steps


def main() -> int:
    problems = [
        problem for step in staged_steps() for problem in check_staged_ledger(step)
    ]
    for problem in problems:
        tell(problem)
    return 1 if problems else 0
