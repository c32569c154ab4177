"""What an approval on the forge vouches for. Finding one is the job of `forge/`.

An approval is a link (see change/chain.py) from each file as its pull request found it
to the file as the request left it. So it covers nothing that lies beneath it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing

from msgspec import Struct

from gzhooks.change.chain import ChainLink
from gzhooks.change.edits import paths_to_attest
from gzhooks.change.exceptions import CommitException
from gzhooks.change.history import ProjectHistory, histories_of
from gzhooks.git.objects import CommitRange, Objects
from gzhooks.git.patches import Trials
from gzhooks.text import listed

# The problems that an approval can make up for.
EXCUSED_CODES = {"CONFLICT", "NO_RUN", "NOT_ATTESTED", "NOT_COMPLETED"}


class Approval(Struct, frozen=True):
    """A pull request whose final content a person approved."""

    number: int
    approvers: list[str]
    # The last commit that it brings.
    tip: str
    # For a request that was merged in the range: the commit that it went on top of, and
    # those that it brought. Otherwise it is the whole range.
    base: str | None = None
    commits: frozenset[str] = frozenset()

    def brings(self, commit: str | None) -> bool:
        return self.base is None or commit in self.commits


class ApprovedFiles:
    """The files of one project that pass only with the approvals."""

    def __init__(self, history: ProjectHistory, approvals: Sequence[Approval]) -> None:
        self._history = history
        self.links: dict[str, list[ChainLink]] = defaultdict(list)
        # Each approval, with the files that it has a link for.
        self._paths: list[tuple[Approval, list[str]]] = []
        failing = paths_to_attest(history, history.is_checked) if approvals else []
        for approval in approvals:
            links = dict(self._links_of(approval, failing))
            self._paths.append((approval, list(links)))
            for path, link in links.items():
                self.links[path].append(link)

    def excuses(self, commit: str, path: str) -> bool:
        """Whether an approval covers what this commit did to the file."""
        return any(each.brings(commit) and path in paths for each, paths in self._paths)

    def exceptions(self) -> Iterator[CommitException]:
        for approval, paths in self._paths:
            if paths:
                shown = self._history.whole.from_top(paths)
                who = f"pull request {approval.number}, by {listed(approval.approvers)}"
                detail = f"{who}: {listed(shown)}"
                yield CommitException(approval.tip, "approved", detail, shown)

    def _links_of(
        self, approval: Approval, failing: list[str]
    ) -> Iterator[tuple[str, ChainLink]]:
        history, whole = self._history, self._history.whole
        before = (
            whole.snapshot_at(approval.base) if approval.base else history.starts[0]
        )
        after = whole.snapshot_at(approval.tip)
        for path in self._approved_among(failing, approval):
            link = ChainLink(
                source="exception",
                name="approved",
                position=history.timeline.positions[approval.tip],
                before=before.version(path),
                after=after.version(path),
            )
            yield path, link

    def _approved_among(self, failing: list[str], approval: Approval) -> list[str]:
        if approval.base is None:
            return failing
        history, whole = self._history, self._history.whole
        paths = [
            path
            for path in failing
            if any(map(approval.brings, _unattested_commits_to(history, path)))
        ]
        merge = whole.objects.commit(approval.tip)
        if not paths or merge.parents[0] != approval.base or len(merge.parents) == 1:
            return paths
        # Whoever merged it may have added what nobody was shown.
        by_hand = whole.trials.differences_from_merge(merge)
        if by_hand is None:
            return []
        return [path for path in paths if whole.folder + path not in by_hand]


def unattested_commits(
    objects: Objects, span: CommitRange, base: str | None
) -> list[str]:
    """The range's commits for which an approval could matter, newest first."""
    with closing(Trials(objects)) as trials:
        found = set()
        for history in histories_of(objects, trials, span, base):
            for path in paths_to_attest(history, history.is_checked):
                found |= _unattested_commits_to(history, path)
    return [commit for commit in reversed(span.commits) if commit in found]


def _unattested_commits_to(history: ProjectHistory, path: str) -> set[str]:
    """The commits that gave the file content that no link names, or dropped an edit."""
    timeline = history.timeline
    linked = {link.after for link in history.chains(path).links}
    changes = timeline.changes.get(path, ())
    commits = {str(change.commit) for change in changes if change.after not in linked}
    commits.update(commit for commit, _ in timeline.refused.get(path, ()))
    dropped = {link.position for link in history.dropped_edits(path)}
    if dropped:
        commits.update(oid for oid, at in timeline.positions.items() if at in dropped)
    return commits
