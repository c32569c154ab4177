"""The `pipeline-gate` hook."""

import os

from gzhooks.errors import then_run
from gzhooks.gate.commits.findings import Problem
from gzhooks.gate.commits.staged import check_staged
from gzhooks.precommit.entry import tell
from gzhooks.precommit.index import staged_steps
from gzhooks.project.identity import current_actor


def main() -> int:
    # pre-commit and prek read SKIP themselves. This is for when git or husky calls the script.
    if "pipeline-gate" in map(str.strip, os.environ.get("SKIP", "").split(",")):
        return 0
    found = [finding for step in staged_steps() for finding in check_staged(step)]
    for finding in found:
        tell(finding)
    if not any(isinstance(finding, Problem) for finding in found):
        return 0
    if not current_actor(".").agent:
        command = "SKIP=pipeline-gate git commit --trailer 'OBPI-Waiver: the reason'"
        tell(then_run("\nFor a hotfix that cannot wait for a run, which the audit will list:", command))
    return 1
