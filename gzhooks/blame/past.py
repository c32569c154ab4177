"""A project's history since its set-up, of which only some commits are ever read.

The audit reads every commit of a range. A file's chains depend only on those that
change it or complete one of its runs, so the same `Timeline` is given just these.
"""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from gzhooks.audit.signatures import Signatures
from gzhooks.change.chain import Chains
from gzhooks.change.commits import ProjectCommit, Projects
from gzhooks.change.exceptions import CommitException
from gzhooks.change.history import Timeline
from gzhooks.change.runs import RunInTree
from gzhooks.change.snapshots import Snapshot
from gzhooks.git.ancestry import Ancestry, first_commit_with
from gzhooks.git.objects import CommitRange, Objects, merged_by
from gzhooks.git.patches import Trials
from gzhooks.git.versions import Version


class Walk:
    """The audit's timeline and exceptions for some commits, given oldest first."""

    def __init__(self, commits: list[ProjectCommit], trials: Trials) -> None:
        self._trials = trials
        span = CommitRange({str(each.id): each.git_commit for each in commits}, (), ())
        self.timeline = Timeline(span, checks_commits=False)
        # By each commit's position.
        self.exceptions: list[CommitException | None] = [
            self.timeline.add(commit).exception for commit in commits
        ]

    def chains(self, path: str, roots: list[Version], tip: Version) -> Chains:
        """The path's chains. Exceptions are used only if the runs do not suffice."""
        links, changes = self.timeline.links[path], self.timeline.changes[path]
        of_runs = [link for link in links if link.source != "exception"]
        chains = Chains(roots, [], of_runs, changes, tip, self._trials)
        if chains.tip_is_valid or of_runs == links:
            return chains
        return Chains(roots, [], links, changes, tip, self._trials)


class Past:
    """The commits that lead to `tip`, as the project in `folder` sees them."""

    def __init__(self, objects: Objects, trials: Trials, tip: str, folder: str) -> None:
        self.objects, self.trials, self.tip, self.folder = objects, trials, tip, folder
        self._projects = Projects(objects, trials, (tip,))
        self._commits: dict[str, ProjectCommit] = {}
        self.walk = cache(self._walk)
        self.differing = cache(self._differing)
        self.changes = cache(self._changes)
        # The commit that adds the project, if one does.
        self.set_up = first_commit_with(objects, tip, self._is_set_up)
        before = objects.commit(self.set_up).parents if self.set_up else (tip,)
        # A shallow clone's first commit would pass for the set-up. This refuses it.
        for parent in before:
            objects.commit(parent)
        self.ancestry = Ancestry(objects.folder, tip, before)

    def is_before_set_up(self, commit: str) -> bool:
        """Whether the commit is older than the set-up, so the audit trusts it."""
        return commit not in self.ancestry.parents and not self._is_set_up(commit)

    def _is_set_up(self, commit: str) -> bool:
        return self.version(commit, ".gzkit/") is not None

    def version(self, commit: str, path: str) -> Version:
        return self.objects.version(self.objects.tree_of(commit), self.folder + path)

    def snapshot(self, commit: str) -> Snapshot:
        return self._projects.snapshot(self.objects.tree_of(commit), self.folder)

    def commit(self, oid: str) -> ProjectCommit:
        if oid not in self._commits:
            (_,) = self.read_each([oid])
        return self._commits[oid]

    def read_each(self, commits: Iterable[str]) -> Iterator[str]:
        """Yield each commit once it has been read, while git compares the next ones."""
        wanted = set(commits)
        known = wanted & self._commits.keys()
        yield from known
        # git is quickest with the newest first, which is how it stores them.
        new = self.ancestry.in_order(wanted - known)[::-1]
        for commit in self._projects.each_in(new, self.folder, self._merged_into):
            self._commits.setdefault(str(commit.id), commit)
            yield str(commit.id)

    def _merged_into(self, commit: str) -> str | None:
        """The trunk's commit whose policy judges this one, if a merge took it in."""
        merge = self._merges.get(commit)
        return self.ancestry.parents[merge][0] if merge else None

    @cached_property
    def _merges(self) -> dict[str, str]:
        return merged_by(self.ancestry.parents)

    @cached_property
    def signatures(self) -> Signatures:
        return Signatures(self.commit(self.tip), self.tip)

    def _walk(self, *commits: str) -> Walk:
        return Walk(list(map(self.commit, commits)), self.trials)

    def completed_in(self, commit: str) -> list[RunInTree]:
        return self.walk(commit).timeline.completed

    def _differing(self, path: str) -> list[str]:
        """The commits whose version of the path some parent lacks, in order."""
        return self.ancestry.commits_that_change(self.folder + path)

    def _changes(self, path: str) -> list[str]:
        """The commits whose version of the path every parent lacks, in order."""

        def is_new(commit: str) -> bool:
            before = (self.version(oid, path) for oid in self.ancestry.parents[commit])
            return self.version(commit, path) not in before

        return self.ancestry.in_order(
            self.read_each(filter(is_new, self.differing(path)))
        )
