"""The `pipeline-gate` hook."""

import os

from gzhooks.audit.findings import CommitProblem
from gzhooks.audit.staged import check_staged
from gzhooks.errors import then_run
from gzhooks.git.identity import current_actor
from gzhooks.hosts.git.entry import tell
from gzhooks.hosts.git.index import staged_steps


def main() -> int:
    # pre-commit and prek read SKIP themselves. This is for when git or husky calls the script.
    if "pipeline-gate" in map(str.strip, os.environ.get("SKIP", "").split(",")):
        return 0
    found = [finding for step in staged_steps() for finding in check_staged(step)]
    for finding in found:
        tell(finding)
    if not any(isinstance(finding, CommitProblem) for finding in found):
        return 0
    if not current_actor(".").agent:
        command = "SKIP=pipeline-gate git commit --trailer 'OBPI-Waiver: the reason'"
        tell(
            then_run(
                "\nFor a hotfix that cannot wait for a run, which the audit will list:",
                command,
            )
        )
    return 1
