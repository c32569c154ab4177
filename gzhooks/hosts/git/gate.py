"""The `pipeline-gate` hook."""

import os

from msgspec.structs import replace

from gzhooks.audit.findings import CommitProblem
from gzhooks.audit.staged import check_staged
from gzhooks.change.steps import ProjectCommit
from gzhooks.git.checkouts import linked_name
from gzhooks.git.identity import current_actor
from gzhooks.git.run import git_folder
from gzhooks.hints import Hint, NextCommand
from gzhooks.hosts.git.entry import tell
from gzhooks.hosts.git.index import in_progress, staged_steps
from gzhooks.text import listed

_WAIVE = NextCommand(
    "SKIP=pipeline-gate", "git", "commit", "--trailer", "OBPI-Waiver: the reason"
)


def main() -> int:
    # pre-commit and prek read SKIP themselves, but git and husky do not.
    skipped = [name.strip() for name in os.environ.get("SKIP", "").split(",")]
    if "pipeline-gate" in skipped:
        return 0
    refused = False
    for step in staged_steps():
        for finding in check_staged(step):
            if isinstance(finding, CommitProblem):
                refused |= _refuses(step, finding)
            else:
                tell(finding)
    return int(refused)


def _refuses(step: ProjectCommit, problem: CommitProblem) -> bool:
    """Tell of the problem in the way that suits whoever is committing."""
    from gzhooks.audit.humans import for_a_human, is_waived

    actor = replace(current_actor("."), worktree=linked_name(git_folder(".")))
    if actor.agent:
        tell(problem)
        return True
    if is_waived(step, problem):
        tell(
            f"No run covers this, so the commit gets a waiver: {listed(problem.paths)}"
        )
        return False
    told = for_a_human(step, problem, actor)
    if told is not problem and _concludes_other_work():
        advice = "To conclude it with a waiver, which the audit will list:"
        told = replace(told, hint=Hint(advice, _WAIVE))
    tell(told)
    return True


def _concludes_other_work() -> bool:
    """`gz done` cannot make such a commit."""
    heads = in_progress("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
    del heads["HEAD"]
    return any(heads.values())
