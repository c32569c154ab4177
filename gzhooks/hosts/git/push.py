"""The `pipeline-audit` hook, which audits the commits that are being pushed."""

import os
import sys
from contextlib import suppress
from typing import NamedTuple

from gzhooks.audit.problems import CommitProblem
from gzhooks.audit.range import Audit, Demands, audit, check_trunk_push
from gzhooks.errors import GzError
from gzhooks.git.branches import Trunk, find_trunks, nearest_trunk, trunk_names
from gzhooks.git.identity import actor_with, git_settings
from gzhooks.git.run import git_line, is_ancestor, try_git
from gzhooks.hints import Hint, NextCommand
from gzhooks.hosts.git import tell
from gzhooks.text import one_line

_PROJECTS_REMOTES = ("refs/remotes/origin/", "refs/remotes/upstream/")


class _Update(NamedTuple):
    """One ref that a push changes."""

    # None if the ref is deleted.
    tip: str | None
    # The commit that it replaces on the remote, and the ref that it goes to there.
    before: str | None
    ref: str

    @property
    def branch(self) -> str | None:
        is_branch = self.ref.startswith("refs/heads/")
        return self.ref.removeprefix("refs/heads/") if is_branch else None

    def replaced(self) -> list[str]:
        """The commit that it replaces, if this clone has that."""
        if self.before and try_git(".", "cat-file", "-e", self.before) is not None:
            return [self.before]
        return []


def main(arguments: list[str]) -> int:
    remote, updates = _pushed(arguments)
    settings = git_settings(".")
    is_agent = bool(actor_with(settings).agent)
    trunks = []
    # The trunk that the setting names may not exist until this push.
    with suppress(GzError):
        trunks = find_trunks(".", settings)
    names = trunk_names(trunks, settings)
    published = [trunk for trunk in trunks if trunk.is_remote] if remote else []
    failed = False
    for update in updates:
        if update.branch in names:
            report = _audit_for_trunk(update, remote, published, is_agent=is_agent)
        else:
            report = _audit(update, remote, published, _base_for(update, published))
        if update.tip or report.problems:
            tell(report)
        failed |= bool(report.problems)
    return int(failed)


def _base_for(update: _Update, published: list[Trunk]) -> str | None:
    """The trunk commit whose policy judges a branch that has had a project."""
    if not (published and update.tip):
        return None
    search = ("rev-list", "--max-count=1", update.tip, "--", ":(glob,top)**/.gzkit/**")
    if not try_git(".", *search):
        return None
    fork = git_line(".", "merge-base", update.tip, *(each.commit for each in published))
    return nearest_trunk(".", published, fork or update.tip).commit


def _audit(
    update: _Update, remote: str | None, published: list[Trunk], base: str | None
) -> Audit:
    """Audit the commits that neither this remote nor any remote's trunk has."""
    if update.tip is None:
        return Audit(0)
    excluded = [*update.replaced(), *(trunk.commit for trunk in published)]
    if remote:
        excluded.append(f"--remotes={remote}")
    return audit(os.getcwd(), update.tip, excluded, base=base, demands=Demands())


def _audit_for_trunk(
    update: _Update, remote: str | None, published: list[Trunk], *, is_agent: bool
) -> Audit:
    """Audit a push to a trunk, and check that it needs no human.

    That check also covers commits that the remote already has on another branch.
    """
    report = _audit(update, remote, published, None)
    tip, before = update.tip, update.before
    if is_agent and before and not (tip and is_ancestor(".", before, tip)):
        report.problems.append(_loses_commits(remote, str(update.branch)))
    elif tip:
        excluded = [*update.replaced(), *_already_merged(update, published)]
        push = NextCommand("git", "push", _typed(remote), f"{tip[:12]}:{update.ref}")
        findings = check_trunk_push(os.getcwd(), tip, excluded, push, is_agent=is_agent)
        for found in findings:
            if isinstance(found, CommitProblem):
                report.problems.append(found)
            else:
                report.exceptions.append(found)
    return report


def _already_merged(update: _Update, published: list[Trunk]) -> list[str]:
    """The commits that this trunk has in the project's own repositories, as for a fork.

    Another trunk or another remote may hold what nobody saw. Only a new trunk, which
    must start somewhere, starts from the others.
    """
    ours = [trunk for trunk in published if trunk.ref.startswith(_PROJECTS_REMOTES)]
    is_new = update.before is None
    return [trunk.commit for trunk in ours if is_new or trunk.name == update.branch]


def _loses_commits(remote: str | None, branch: str) -> CommitProblem:
    message = f"Only a human may take commits away from {one_line(branch)}."
    pull = NextCommand("git", "pull", "--rebase", _typed(remote), branch)
    hint = Hint("To keep them, first run:", pull)
    return CommitProblem(None, "HUMAN_REQUIRED", message, hint)


def _typed(remote: str | None) -> str:
    """The remote for a hint. A URL may hold a password, so it is not repeated."""
    return remote if remote and "@" not in remote and remote != "*" else "REMOTE"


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
        *_, local, remote_ref, theirs = line.split()
        # An id of zeros means no commit.
        tip, before = (each if each.strip("0") else None for each in (local, theirs))
        updates.append(_Update(tip, before, remote_ref))
    remote = arguments[0] if arguments else "*"
    return remote, updates
