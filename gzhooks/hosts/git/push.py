"""The `pipeline-audit` hook."""

import os
import sys
from typing import NamedTuple

from gzhooks.audit.history import Demands, audit
from gzhooks.audit.unfinished import unfinished_work
from gzhooks.change.excuses import Excuse
from gzhooks.git.identity import actor_with, git_settings
from gzhooks.git.run import try_git
from gzhooks.git.trunks import TRUNK_SETTING, trunk_names
from gzhooks.hosts.git.entry import tell


class _Update(NamedTuple):
    tip: str
    # The commit that it replaces on the remote, and the ref that it goes to there.
    before: str | None
    ref: str


def main(arguments: list[str]) -> int:
    remote, updates = _pushed(arguments)
    settings = git_settings(".")
    is_agent = bool(actor_with(settings).agent)
    trunks = trunk_names(".", settings.get(TRUNK_SETTING))
    # What the remote has already, as after merging its main, is not this push's.
    on_remote = [f"--remotes={remote}"] if remote else []
    failed = False
    for tip, before, ref in updates:
        is_known = before and try_git(".", "cat-file", "-e", before) is not None
        replaced = [str(before)] if is_known else []
        report = audit(os.getcwd(), tip, on_remote + replaced, demands=Demands())
        if ref in (f"refs/heads/{name}" for name in trunks):
            # Work in progress may be on the remote already, on a branch of its own.
            for problem in unfinished_work(os.getcwd(), tip, replaced or on_remote):
                if is_agent and problem.code == "UNFINISHED":
                    report.problems.append(problem)
                else:
                    warning = Excuse(None, "warning", problem.message, problem.paths)
                    report.exceptions.append(warning)
        tell(report)
        failed |= bool(report.problems)
    return int(failed)


def _pushed(arguments: list[str]) -> tuple[str | None, list[_Update]]:
    """The remote, and what goes to it. A range asked for by hand has no remote."""
    given = os.environ
    # When the push includes the root commit, pre-commit gives no range.
    tip = given.get("PRE_COMMIT_TO_REF") or given.get("PRE_COMMIT_LOCAL_BRANCH")
    if tip and not arguments:
        before = given.get("PRE_COMMIT_FROM_REF")
        update = _Update(tip, before, given.get("PRE_COMMIT_REMOTE_BRANCH", ""))
        return given.get("PRE_COMMIT_REMOTE_NAME"), [update]
    if given.get("PRE_COMMIT") and not arguments:
        # `pre-commit run` was given no range, so take what a push would send.
        return "*", [_Update("HEAD", None, "")]

    # git itself names the remote in an argument, and each ref on a line.
    updates = []
    for line in sys.stdin:
        *_, local_commit, remote_ref, remote_commit = line.split()
        is_deletion = not local_commit.strip("0")
        if not is_deletion:
            updates.append(_Update(local_commit, remote_commit, remote_ref))
    remote = arguments[0] if arguments else "*"
    return remote, updates
