"""The `pipeline-gate` hook."""

import os

from gzhooks.audit.findings import CommitProblem
from gzhooks.audit.staged import check_staged
from gzhooks.git.identity import current_actor
from gzhooks.hints import Hint, NextCommand
from gzhooks.hosts.git.entry import tell
from gzhooks.hosts.git.index import staged_steps

_WAIVE = NextCommand(
    "SKIP=pipeline-gate", "git", "commit", "--trailer", "OBPI-Waiver: the reason"
)


def main() -> int:
    # pre-commit and prek read SKIP themselves, but git and husky do not.
    skipped = [name.strip() for name in os.environ.get("SKIP", "").split(",")]
    if "pipeline-gate" in skipped:
        return 0
    findings = [finding for step in staged_steps() for finding in check_staged(step)]
    for finding in findings:
        tell(finding)
    if not any(isinstance(finding, CommitProblem) for finding in findings):
        return 0
    if not current_actor(".").agent:
        advice = "For a hotfix that cannot wait for a run, which the audit will list:"
        tell(f"\n{Hint(advice, _WAIVE)}")
    return 1
