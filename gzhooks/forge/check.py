"""Audits a job's range, with the history and the approvals that this needs."""

from contextlib import closing
from typing import NamedTuple

from msgspec.structs import replace

from gzhooks.audit.approvals import EXCUSED_CODES, Approval, unattested_commits
from gzhooks.audit.problems import CommitProblem
from gzhooks.audit.range import Demands, audit_ledger
from gzhooks.audit.report import RangeReport, report_on
from gzhooks.errors import GzError, Tell
from gzhooks.forge import CiRange, Forge, PullRequest
from gzhooks.git.objects import open_objects, read_range
from gzhooks.git.run import commit_named, fetch, is_ancestor, is_shallow
from gzhooks.hints import Hint
from gzhooks.text import one_line


class _Commits(NamedTuple):
    """A range that the checkout has."""

    top: str
    tip: str
    # Empty for a whole history.
    bases: list[str]


def check(
    top: str, forge: Forge, named: CiRange, signers: int, tell: Tell, *, approvals: bool
) -> RangeReport:
    """The report on the range. An approval is asked for only if it could help."""
    commits = _resolve(top, forge, named)
    if named.is_queue:
        audit = audit_ledger(*commits)
        return RangeReport(audit.commits, [], [], [], [], audit.problems)
    demands = Demands(complete=True, signers=signers)
    report = report_on(*commits, demands)
    if not approvals or not _could_use_approval(report):
        return report
    if signers:
        tell("No approval is looked for, since none counts as a signature.")
        return report
    try:
        found, lacking = _find_approvals(commits, named.request, tell)
    except GzError as error:
        return _with_first(CommitProblem.of(error, None, ()), report)
    if found:
        report = report_on(*commits, demands._replace(approvals=found))
    if lacking and _could_use_approval(report):
        return _with_first(lacking, report)
    return report


def _could_use_approval(report: RangeReport) -> bool:
    return any(problem.code in EXCUSED_CODES for problem in report.problems)


def _with_first(problem: CommitProblem, report: RangeReport) -> RangeReport:
    return replace(report, problems=[problem, *report.problems])


def _find_approvals(
    commits: _Commits, request: PullRequest | None, tell: Tell
) -> tuple[list[Approval], CommitProblem | None]:
    """The approvals that cover the range, and the problem if the request has none.

    If the request is not approved, those of the merged requests in it are returned.
    """
    # httpx is slow to load, and most jobs pass without it.
    from gzhooks.forge.api import GitHubApi
    from gzhooks.forge.approvals import Approvals

    with closing(GitHubApi(tell)) as api:
        approvals, lacking = Approvals(api), None
        if request:
            approvers, others = approvals.reviewers(request)
            if approvers:
                return [Approval(request.number, approvers, commits.tip)], None
            lacking = _not_approved(request, others)
        with open_objects(commits.top) as objects:
            span = read_range(objects, commits.tip, commits.bases)
            wanted = unattested_commits(objects, span, next(iter(commits.bases), None))
        return approvals.of_merged(span.commits, wanted), lacking


def _not_approved(request: PullRequest, reasons: list[str]) -> CommitProblem:
    last = f"its last commit, {request.head[:10]}"
    what = f"Pull request {request.number} has no approval of {last}."
    message = one_line(" ".join([what, *reasons]))
    advice = (
        "Its author need do nothing: someone with write access must approve it, or "
        "attest it. If this job is still red after an approval, run it again."
    )
    return CommitProblem(None, "NOT_APPROVED", message, Hint(advice))


def _resolve(top: str, forge: Forge, named: CiRange) -> _Commits:
    """The range's commits, once the checkout has them and all their history."""
    branch = f"refs/remotes/origin/{named.branch}" if named.branch else None
    needed = [named.tip, *filter(None, [named.base or branch])]
    if is_shallow(top) or not all(commit_named(top, name) for name in needed):
        _fetch_history(top, forge, named)
    tip, *bases = (_commit(top, forge, name) for name in needed)
    # The base is the branch as it is now, unless that has the tip already.
    newest = commit_named(top, branch) if branch else None
    if newest and not is_ancestor(top, tip, newest):
        bases = [newest]
    return _Commits(top, tip, bases)


def _fetch_history(top: str, forge: Forge, named: CiRange) -> None:
    wanted = [named.tip, *filter(None, [named.base])]
    if named.branch:
        wanted.append(f"+refs/heads/{named.branch}:refs/remotes/origin/{named.branch}")
    options = ["--unshallow"] if is_shallow(top) else []
    failure = fetch(top, "origin", wanted, *options)
    if failure:
        raise _lacks_history(forge, f"git could not fetch it: {failure}")


def _commit(top: str, forge: Forge, name: str) -> str:
    commit = commit_named(top, name)
    if commit is None:
        raise _lacks_history(forge, f"{one_line(name)} names no commit")
    return commit


def _lacks_history(forge: Forge, why: str) -> GzError:
    message = f"This checkout lacks history that the audit needs, and {why}"
    return GzError("HISTORY_MISSING", message, f"Set {forge.FULL_HISTORY}.")
