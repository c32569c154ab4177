"""The checks before a commit: `pipeline-gate` and `ledger-guard`.

Starting Python and reading the commit is most of their cost, so they share both.
"""

import os
from collections.abc import Callable

from msgspec.structs import replace

from gzhooks.agents import running_agent
from gzhooks.audit.ledger_guard import check_staged_ledger
from gzhooks.audit.problems import CommitProblem
from gzhooks.audit.staged import check_staged
from gzhooks.change.commits import ProjectCommit
from gzhooks.git.identity import current_actor
from gzhooks.git.objects import is_merging
from gzhooks.git.run import git_folder
from gzhooks.git.worktrees import linked_name
from gzhooks.hints import CONCLUDE_MERGE, Hint
from gzhooks.hosts.git.entry import tell
from gzhooks.hosts.git.index import open_staged
from gzhooks.text import listed


def before_commit(arguments: list[str]) -> int:
    if "--beside-lefthook" in arguments:
        from gzhooks.hosts.git.displaced import warn_of_displaced_hooks

        warn_of_displaced_hooks()
    return _run("pipeline-gate", "ledger-guard")


def gate_only(_arguments: list[str]) -> int:
    return _run("pipeline-gate")


def guard_only(_arguments: list[str]) -> int:
    return _run("ledger-guard")


def _run(*hook_ids: str) -> int:
    # pre-commit reads SKIP itself, but git does not, and one hook may hold both checks.
    skipped = f"{os.environ.get('SKIP', '')},{os.environ.get('PREK_SKIP', '')}"
    skipped_ids = {name.strip() for name in skipped.split(",")}
    checks = [_CHECKS[name] for name in hook_ids if name not in skipped_ids]
    if not checks or "gzhooks" in skipped_ids:
        return 0
    with open_staged() as staged:
        refusals = [refuses(step) for step in staged.steps() for refuses in checks]
    return int(any(refusals))


def _guard_refuses(step: ProjectCommit) -> bool:
    problems = list(check_staged_ledger(step))
    for problem in problems:
        tell(problem)
    return bool(problems)


def _gate_refuses(step: ProjectCommit) -> bool:
    refused = False
    agent, _ = running_agent()
    for finding in check_staged(step, is_agent=bool(agent)):
        if isinstance(finding, CommitProblem):
            refused |= _refuses(step, finding)
        else:
            tell(finding)
    return refused


def _refuses(step: ProjectCommit, problem: CommitProblem) -> bool:
    """Tell of the problem in the way that suits whoever is committing."""
    from gzhooks.audit.staged import for_a_human, is_waived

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
    if told is not problem and is_merging(step.objects):
        advice = (
            "To waive it, add `--trailer 'OBPI-Waiver: the reason'` to this command.\n"
            f"Or else run `{step.program.done()}` after it, to review and attest:"
        )
        told = replace(told, hint=Hint(advice, CONCLUDE_MERGE))
    tell(told)
    _say_how_to_install()
    return True


def _say_how_to_install() -> None:
    """pre-commit may have installed us for itself alone. Then the hint cannot work."""
    from gzhooks.hosts.origin import how_to_install, is_on_the_users_path

    if os.environ.get("PRE_COMMIT") and not is_on_the_users_path():
        tell(f"That needs gzhooks, which is not on your PATH. {how_to_install()}")


_CHECKS: dict[str, Callable[[ProjectCommit], bool]] = {
    "pipeline-gate": _gate_refuses,
    "ledger-guard": _guard_refuses,
}
