"""Finds the pull requests that a person approved on GitHub, in their final content.

A review names the commit that it is for. But GitHub may move that to a new head after a
force-push, or after the base was merged in. And a new base changes what the request
holds, although its head stays. So a review must also be later than all of those.
"""

from datetime import datetime
from functools import cache
from typing import Annotated, NamedTuple
from urllib.parse import quote

from msgspec import Meta, Struct

from gzhooks.audit.approvals import Approval
from gzhooks.forge import PullRequest
from gzhooks.forge.api import GitHubApi
from gzhooks.forge.github import Account, RequestFields
from gzhooks.git.objects import Commit

# `maintain` comes as `write`, and `triage` as `read`.
_MAY_WRITE = ("admin", "write")
_CHANGES_OF_CONTENT = {
    "head_ref_force_pushed": "a force-push",
    "base_ref_force_pushed": "a force-push to its base",
    "base_ref_changed": "its base was changed",
    "automatic_base_change_succeeded": "its base was changed",
}
_WITHDRAWALS = {
    "CHANGES_REQUESTED": "has asked for changes",
    "DISMISSED": "gave a review that was dismissed",
}
_Moment = Annotated[datetime, Meta(tz=True)]


class _ReviewFields(Struct):
    user: Account | None
    state: str
    commit_id: str | None = None
    submitted_at: _Moment | None = None


class _Committer(Struct):
    date: _Moment


class _TimelineEvent(Struct):
    event: str | None = None
    created_at: _Moment | None = None
    # Of a commit.
    parents: list[object] = []
    committer: _Committer | None = None


class _Permission(Struct):
    permission: str


class Reviewers(NamedTuple):
    """A pull request's reviewers, by whether their approval counts."""

    approvers: list[str]
    # For each other reviewer, a sentence on why they do not count.
    others: list[str]


class Approvals:
    """Asks GitHub about pull requests, each thing once."""

    def __init__(self, api: GitHubApi) -> None:
        self._api = api
        self._permission = cache(self._ask_permission)
        self._last_change = cache(self._ask_last_change)
        self._merged_requests = cache(self._ask_merged_requests)

    def reviewers(self, request: PullRequest) -> Reviewers:
        path = f"pulls/{request.number}/reviews"
        # Reviews come oldest first. A mere comment changes nothing.
        last_reviews = {}
        for review in self._api.get_all(path, list[_ReviewFields]):
            if review.user and review.state in ("APPROVED", *_WITHDRAWALS):
                last_reviews[review.user.login] = review
        reviewers = Reviewers([], [])
        for login, review in last_reviews.items():
            objection = self._objection(request, review)
            if objection:
                reviewers.others.append(f"{login} {objection}.")
            else:
                reviewers.approvers.append(login)
        return reviewers

    def _objection(self, request: PullRequest, review: _ReviewFields) -> str | None:
        """Why a person's last review does not count. The first match wins."""
        assert review.user
        login = review.user.login
        if review.state in _WITHDRAWALS:
            return _WITHDRAWALS[review.state]
        if review.user.type != "User" or login.endswith("[bot]"):
            return "is a bot"
        if login.lower() == (request.author or "").lower():
            return "is its author"
        if review.commit_id != request.head or review.submitted_at is None:
            return "approved an earlier commit"
        last_change = self._last_change(request.number)
        if last_change and review.submitted_at <= last_change[0]:
            return f"approved before {last_change[1]}"
        if self._permission(login) not in _MAY_WRITE:
            return "has no write access"
        return None

    def of_merged(
        self, commits: dict[str, Commit], wanted: list[str]
    ) -> list[Approval]:
        """The approvals of the merged requests that brought the `wanted` commits.

        `commits` are those of the range.
        """
        by_number: dict[int, Approval | None] = {}
        for oid in wanted:
            if any(each and each.brings(oid) for each in by_number.values()):
                continue
            for fields in self._merged_requests(oid):
                if fields.number not in by_number:
                    by_number[fields.number] = self._approval_of(fields, commits)
        return list(filter(None, by_number.values()))

    def _approval_of(
        self, fields: RequestFields, commits: dict[str, Commit]
    ) -> Approval | None:
        """The request's approval, if it has one and was merged in the range."""
        merge = commits.get(fields.merge_commit_sha or "")
        base = self._merged_onto(fields, merge, commits) if merge else None
        if merge is None or base is None:
            return None
        tip = str(merge.id)
        brought = frozenset(_reached(tip, commits) - _reached(base, commits))
        if fields.base.sha in brought:
            return None  # A merge by hand took in more than the request showed.
        approvers = self.reviewers(fields.request).approvers
        return (
            Approval(fields.number, approvers, tip, base, brought)
            if approvers
            else None
        )

    def _merged_onto(
        self, fields: RequestFields, merge: Commit, commits: dict[str, Commit]
    ) -> str | None:
        """The commit on top of which the request was merged, if that can be told."""
        if len(merge.parents) > 1 and merge.id != fields.head.sha:
            return merge.parents[0] if merge.parents[1:] == (fields.head.sha,) else None
        # A squash made one commit, and a rebase made one for each of the request's.
        base = next(iter(merge.parents), None)
        while base in commits and self._is_part_of(base, fields.number):
            base = next(iter(commits[base].parents), None)
        return base

    def _is_part_of(self, commit: str, number: int) -> bool:
        return any(each.number == number for each in self._merged_requests(commit))

    def _ask_merged_requests(self, commit: str) -> list[RequestFields]:
        requests = self._api.get_all(f"commits/{commit}/pulls", list[RequestFields])
        return [fields for fields in requests if fields.merged_at]

    def _ask_permission(self, login: str) -> str:
        path = f"collaborators/{quote(login, safe='')}/permission"
        return self._api.get(path, _Permission).permission

    def _ask_last_change(self, number: int) -> tuple[datetime, str] | None:
        """When the request last changed in a way that a review's commit may hide."""
        changes = []
        path = f"issues/{number}/timeline"
        for each in self._api.get_all(path, list[_TimelineEvent]):
            if each.event in _CHANGES_OF_CONTENT and each.created_at:
                changes.append((each.created_at, _CHANGES_OF_CONTENT[each.event]))
            elif each.event == "committed" and each.committer and each.parents[1:]:
                changes.append((each.committer.date, "a merge into its branch"))
        return max(changes, default=None)


def _reached(start: str, commits: dict[str, Commit]) -> set[str]:
    """Those of the commits that are `start`, or its ancestors."""
    reached, pending = set(), [start]
    while pending:
        oid = pending.pop()
        if oid in commits and oid not in reached:
            reached.add(oid)
            pending += commits[oid].parents
    return reached
