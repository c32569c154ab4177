"""What a range of commits did to one project, and who vouches for each file.

That takes two passes. A `Timeline` is given the commits, oldest first. It applies the
commit check to each, and notes by path what the commit did, whether it was refused, and
the links (see chain.py) that its exception and the runs that it completes give.

A `ProjectHistory` then takes the range as one commit, and makes a path's chains from
those notes. It finds the *gaps*, which are guarded files whose content at the tip no
chain leads to, and the attested edits that the tip has *dropped*. A refused commit
cannot be taken back, so it also says whether a later attestation makes up for one.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from copy import copy
from functools import cached_property, partial
from itertools import pairwise, takewhile
from typing import NamedTuple

from gzhooks.change.chain import ChainLink, Chains, FileChange
from gzhooks.change.commits import NewVersions, ProjectCommit, Projects, intact_events
from gzhooks.change.exceptions import (
    CommitException,
    Revert,
    changes_to_check,
    find_exception,
    find_revert,
    reverted_runs,
)
from gzhooks.change.prefetch import prefetch
from gzhooks.change.runs import (
    FileResults,
    RunInTree,
    UnfinishedRuns,
    active,
    check_files,
    completed,
    has_event,
    has_verification,
)
from gzhooks.change.snapshots import Snapshot
from gzhooks.errors import GzError
from gzhooks.git.objects import Commit, CommitRange, Objects, commits_that_change
from gzhooks.git.patches import Trials
from gzhooks.git.versions import Delta, Version, blob_of
from gzhooks.pipeline import ids
from gzhooks.pipeline.state import Run

# How far back a file's history is searched for an edit that a branch dropped.
_MOST_VERSIONS = 50


class CommitResult(NamedTuple):
    """The commit check's result for one commit. Later ones can make up for it."""

    # The guarded changes that no exception covers.
    guarded: NewVersions
    exception: CommitException | None = None
    files: FileResults = FileResults({}, {})
    # The runs that the files were checked against.
    runs: tuple[RunInTree, ...] = ()
    # What kept the files from being checked.
    error: GzError | None = None


def walk_range(
    objects: Objects, trials: Trials, span: CommitRange, base: str | None
) -> Iterator[tuple["ProjectHistory", ProjectCommit, CommitResult]]:
    """Check each commit, and give it with its project's history and its result.

    The histories are complete once the walk has ended.
    """
    prefetch(objects, span, base)
    projects = Projects(objects, trials, (*span.boundary, *filter(None, [base])))
    histories: dict[str, ProjectHistory] = {}
    for commit in projects.walk(span, base):
        folder = commit.folder
        if folder not in histories:
            histories[folder] = ProjectHistory(projects, span, folder, base)
        yield histories[folder], commit, histories[folder].timeline.add(commit)


def histories_of(
    objects: Objects, trials: Trials, span: CommitRange, base: str | None
) -> list["ProjectHistory"]:
    """The complete history of each project that the range touches."""
    walk = walk_range(objects, trials, span, base)
    return list(dict.fromkeys(history for history, _, _ in walk))


class ProjectHistory:
    """One project over a range. Ask it once its `timeline` has all the commits."""

    def __init__(
        self,
        projects: Projects,
        span: CommitRange,
        folder: str,
        policy_base: str | None,
        *,
        trusts_set_up: bool = True,
    ) -> None:
        """Begin an empty history, under the policy of the commit `policy_base`.

        If the range sets the project up, its chains begin at that commit. Without
        `trusts_set_up` they begin just before it, so that a review shows its work.
        """
        self._projects, self._span, self._folder = projects, span, folder
        self._policy_base, self._trusts_set_up = policy_base, trusts_set_up
        self._has_links = True
        self.added_links: dict[str, list[ChainLink]] = {}
        self.timeline = Timeline(span)
        self._chains: dict[str, Chains] = {}

    def without_links(self) -> "ProjectHistory":
        """The same history as if nothing in it were attested or had an exception."""
        bare = copy(self)
        bare._has_links, bare._chains = False, {}
        return bare

    def with_links(self, added: dict[str, list[ChainLink]]) -> "ProjectHistory":
        """The same history with more links, by path, that its commits do not give."""
        if not added:
            return self
        longer = copy(self)
        longer.added_links, longer._chains = added, {}
        return longer

    @cached_property
    def whole(self) -> ProjectCommit:
        """The range taken as one commit, from the merge bases to the tip."""
        span, objects = self._span, self._projects.objects
        tip = next(reversed(span.commits), None) or next(iter(span.merge_bases), None)
        commit = objects.commit(tip) if tip else Commit(objects.empty_tree, ())
        as_one = commit._replace(parents=span.merge_bases)
        return self._projects.in_project(as_one, self._folder, self._policy_base)

    @property
    def base(self) -> str | None:
        """The commit to give `gz done --base`, so that it finds the same gaps."""
        whole = self.whole
        if self._first_commit is not whole:
            return self._first_commit.id
        if self._policy_base and whole.project != whole.before[0].project:
            return self._policy_base
        return next(iter(self._span.merge_bases), None)

    @property
    def _first_commit(self) -> ProjectCommit:
        """The commit that sets the project up if the range has it, else `whole`."""
        if self.timeline.set_up and not self.whole.is_judged:
            return self.timeline.set_up
        return self.whole

    @cached_property
    def starts(self) -> list[Snapshot]:
        """The snapshots at which the chains begin."""
        commit = self._first_commit
        if commit is self.whole:
            return commit.before
        at_set_up = [commit.after] if self._trusts_set_up else commit.before
        # The trunk that does not have the project yet may have moved on meanwhile.
        return [*at_set_up, *(self.whole.before if self._span.merge_bases else ())]

    @cached_property
    def differing(self) -> Collection[str]:
        """The paths whose content at the tip is not that at the start."""
        if self._first_commit is self.whole:
            return self.whole.changes.keys()
        objects, tip = self._projects.objects, self.whole.after
        first, *others = (objects.changes(each.tree, tip.tree) for each in self.starts)
        own = (path for path in first if not path.startswith(self._nested))
        # A dict keeps git's order, and is quick to search.
        return {path: None for path in own if all(path in other for other in others)}

    @cached_property
    def _nested(self) -> tuple[str, ...]:
        """The folders that other projects answer for, at the tip."""
        return self._projects.nested_in(self.whole.after)

    def touched(self) -> set[str]:
        """The paths that differ, that commits changed back, or that lack an edit."""
        return {*self.differing, *self.timeline.changes, *self.with_dropped_edits()}

    def is_guarded(self, path: str) -> bool:
        """Whether the range's policy guards the path, or did when it changed."""
        changes = self.timeline.changes.get(path, ())
        return self.whole.is_guarded(path) or any(each.was_guarded for each in changes)

    def gaps(self) -> list[str]:
        """The guarded paths that differ, and to whose content no chain leads."""
        guarded = filter(self.is_guarded, self.differing)
        return [path for path in guarded if not self.chains(path).tip_is_valid]

    def versions(self, path: str) -> list[Version]:
        """The path's versions that every clone with the range has, oldest first."""
        roots = [start.version(path) for start in self.starts]
        return [*roots, *(each.after for each in self.timeline.changes.get(path, ()))]

    def chains(self, path: str) -> Chains:
        """The path's chains, from all of its links."""
        if path not in self._chains:
            links = self._links(path) if self._has_links else []
            self._chains[path] = self.chains_along(path, links)
        return self._chains[path]

    def _links(self, path: str) -> list[ChainLink]:
        """The path's links, with one for each change from before it was guarded."""
        links = [*self.timeline.links.get(path, ()), *self.added_links.get(path, ())]
        changes = self.timeline.changes.get(path, ())
        free = [change for change in changes if change.was_guarded is False]
        if free and not self.is_guarded(path):
            free = []
        free_links = [
            ChainLink(
                source="unguarded",
                name="unguarded",
                position=change.position,
                before=before,
                after=change.after,
            )
            for change in free
            for before in change.parents
        ]
        return sorted([*free_links, *links], key=lambda link: link.position)

    def chains_along(
        self, path: str, links: list[ChainLink], *, trusts_set_up: bool = True
    ) -> Chains:
        """The path's chains, from only these links."""
        starts, earlier = self.whole.before, []
        if trusts_set_up and self._first_commit is not self.whole:
            # An edit can start from before the set-up that its run committed.
            starts, earlier = self.starts, self._first_commit.before
        return Chains(
            roots=[start.version(path) for start in starts],
            before_set_up=[snapshot.version(path) for snapshot in earlier],
            links=links,
            changes=self.timeline.changes.get(path, []),
            tip=self.whole.after.version(path),
            trials=self._projects.trials,
        )

    def active_runs(self) -> list[RunInTree]:
        """The runs that are active at the tip.

        Raises GzError if its ledger, or the brief of another tool's run, is unreadable.
        """
        return active(self.whole, self.timeline.runs.unfinished(self.whole.after))

    def with_dropped_edits(self) -> list[str]:
        """The paths for which `dropped_edits` finds any."""
        return sorted(filter(self.dropped_edits, self.timeline.links))

    def dropped_edits(self, path: str, chains: Chains | None = None) -> list[ChainLink]:
        """The edits to a guarded path that the tip lacks, for no known reason."""
        if path not in self.timeline.links or not self.is_guarded(path):
            return []
        if path.startswith(self._nested):
            return []
        return [
            link
            for link in (chains or self.chains(path)).dropped()
            if link.completion in self.landed_runs and not self._trunk_has(path, link)
        ]

    @cached_property
    def landed_runs(self) -> dict[object, RunInTree]:
        """The runs that the range completes, by the hash of that event if it is ours.

        That leaves out any whose events a revert took away again. It also leaves out
        any with neither its brief nor an edit here: where the ledger is one file, a
        cherry-pick brings the events of the runs before it along.
        """
        return {
            run.completion or id(run): run
            for run in self.timeline.completed
            if run.completion not in self.timeline.taken_away
            and not self._has_only_events(run)
        }

    def unfinished_runs(self) -> list[RunInTree]:
        """The runs that the range works on, and that are still active at its tip.

        Of an OBPI in conflict that is one side, or none if the range completes one.
        """
        recorded = {entry.event.id for entry in intact_events(self.whole.new_lines)}
        in_progress = self.timeline.in_progress
        completed = {run.obpi_id for run in self.timeline.completed}
        runs: dict[str, RunInTree] = {}
        for run in self.active_runs():
            if run.in_conflict and run.obpi_id in completed:
                continue
            is_over = self.begins_after_verifying(run.state)
            covers_work = not is_over and any(map(run.covers, in_progress))
            if run.obpi_id in recorded or covers_work:
                runs.setdefault(run.obpi_id, run)
        return list(runs.values())

    def begins_after_verifying(self, run: Run) -> bool:
        """Whether the run was verified before the range, and has no work in it."""
        return any(has_verification(start, run) for start in self.whole.before)

    def _has_only_events(self, run: RunInTree) -> bool:
        """Whether the range has the run's events, but neither its brief nor an edit."""
        if run.brief is None or run.snapshot.lookup(run.brief) or not run.edits:
            return False
        return not any(
            self.has_taken(run, path) or edit.after in self.versions(path)[1:]
            for path, edit in run.edits.items()
        )

    def has_taken(self, run: RunInTree, path: str) -> bool:
        """Whether the run's edit is on the way to the path's content at the tip."""
        chains = self.chains(path)
        links = (chains.links[chain.rank] for chain in chains.chain_to_tip())
        return any(link.completion == run.completion for link in links)

    def _trunk_has(self, path: str, edit: ChainLink) -> bool:
        """Whether the trunk made the same edit, so that a rebase left it out."""
        objects, trials = self._projects.objects, self._projects.trials
        from_top = [self._folder + path]
        for base in self._span.merge_bases:
            commits = commits_that_change(objects, base, from_top, _MOST_VERSIONS)
            on_trunk = [self.whole.snapshot_at(each).version(path) for each in commits]
            # Newest first, back to the one that the edit starts from.
            versions = list(takewhile(lambda each: each != edit.before, on_trunk))
            if edit.after in versions:
                return True
            deltas = [Delta(older, newer) for newer, older in pairwise(versions)]
            if len(versions) < len(on_trunk):
                deltas += [Delta(edit.before, version) for version in versions]
            if any(trials.has_patch(delta, edit.patches) for delta in deltas):
                return True
        return False

    def makes_up_for(self, path: str, commit: str, code: str) -> bool:
        """Whether the range makes up for a commit that was refused over this path."""
        position = self.timeline.positions[commit]
        if code == "NOT_ATTESTED" and self.chains(path).tip_is_valid:
            return True
        added = self.added_links.get(path, ())
        verified = [link.position for link in added if link.source == "verified"]
        if max([self.timeline.last_edit.get(path, -1), *verified]) < position:
            return False
        # A human has since been shown the way to content that builds on that commit.
        chains, changes = self.chains(path), self.timeline.changes[path]
        since = (change.after for change in changes if change.position >= position)
        return chains.tip_is_valid or any(map(chains.reaches, since))

    def is_abandoned_brief(self, path: str) -> bool:
        """Whether the range added this brief, and then deleted it or aborted its run.

        That is only a record, like the run's events, unless the path is guarded.
        """
        tip = self.whole.after
        named = tip.project.brief_id(path)
        if not named or self.is_guarded(path):
            return False
        if any(start.version(path) for start in self.starts):
            return False
        if tip.version(path) is None:
            return True
        try:
            ended = tip.folded.state.ended
        except GzError:
            return False  # The audit reports a damaged ledger.
        aborted = (each for each in ended if ended[each].ending == "aborted")
        return any(ids.same(named, obpi_id) for obpi_id in aborted)

    def is_checked(self, path: str) -> bool:
        """Whether the audit of this range looks at the path."""
        return path in self.timeline.refused or self.is_guarded(path)

    def passes(self, path: str) -> bool:
        """Whether the path's content at the tip, and every commit to it, would pass."""
        if not self.chains(path).tip_is_valid or self.dropped_edits(path):
            return False
        refused = self.timeline.refused.get(path, ())
        return all(self.makes_up_for(path, commit, code) for commit, code in refused)


class Timeline:
    """Notes what each of a project's commits does, and the links that it gives."""

    def __init__(self, span: CommitRange, *, checks_commits: bool = True) -> None:
        """Without `checks_commits`, no commit is refused, and no ledger is folded."""
        self._checks_commits = checks_commits
        self._merge_bases = span.merge_bases
        self.positions = {oid: index for index, oid in enumerate(span.commits)}
        self.runs = UnfinishedRuns()
        # The commit that adds the project, if the range has it.
        self.set_up: ProjectCommit | None = None
        # The runs that the range completes, oldest first.
        self.completed: list[RunInTree] = []
        # Ledger lines that commits removed, and those that went with an exact revert.
        self.removed_lines: set[bytes] = set()
        self.reverted_lines: set[bytes] = set()
        # The hashes of the events that a commit removed, and that none has put back.
        self.taken_away: set[str | None] = set()

        self.links: dict[str, list[ChainLink]] = defaultdict(list)
        # By path, what each commit did to it.
        self.changes: dict[str, list[FileChange]] = defaultdict(list)
        # By path, each commit that was refused, with the error code.
        self.refused: dict[str, list[tuple[str, str]]] = defaultdict(list)
        # By path, the position of the last commit that completes a run with an edit.
        self.last_edit: dict[str, int] = {}
        # The paths that a commit changed while one of our runs was open for them.
        self.in_progress: set[str] = set()

        # The position of the commit that is being added.
        self._position = 0
        # The latest version of each guarded path, until a link leads there.
        self._unlinked: NewVersions = {}
        # By the hash of their completion, the runs that have given their links.
        self._linked: set[str | None] = set()

    def add(self, commit: ProjectCommit) -> CommitResult:
        """Note the range's next commit, and check it by itself."""
        self._position = self.positions[str(commit.id)]
        if not commit.is_judged and self.set_up is None:
            self.set_up = commit
        self.runs.follow(commit)
        guarded = changes_to_check(commit)
        revert = find_revert(commit) if guarded or commit.removed_lines else None
        self._note_changes(commit, guarded)
        self._note_removals(commit, revert)

        exception = find_exception(commit, guarded, revert) if guarded else None
        if exception:
            self._note_exception(commit, exception, revert)
            for path in exception.paths:
                del guarded[path.removeprefix(commit.folder)]
        self._unlinked |= guarded
        is_on = self._checks_commits and commit.project.config.gate != "off"
        needs_check = guarded and is_on
        try:
            ended = completed(commit)
            for run in ended:
                self._note_completion(commit, run)
            if not needs_check:
                return CommitResult(guarded, exception)
            runs = [*active(commit, self.runs.unfinished(commit.after)), *ended]
            files = check_files(commit, guarded, runs)
            result = CommitResult(guarded, exception, files, tuple(runs))
        except GzError as error:
            if error.code not in ("LEDGER_DAMAGED", "BAD_BRIEF"):
                raise
            if not needs_check:
                return CommitResult(guarded, exception)
            result = CommitResult(guarded, exception, error=error)
        self._note_refusals(commit, result)
        for run in result.runs:
            if run.is_open and not run.state.followed:
                self.in_progress.update(filter(run.covers, guarded))
        return result

    def _note_changes(self, commit: ProjectCommit, guarded: NewVersions) -> None:
        for path, version in commit.changes.items():
            if commit.after.project.is_ledger(path):
                continue
            change = FileChange(
                self._position,
                commit.id,
                tuple(commit.versions_before(path)),
                version,
                merged_by_git=len(commit.parents) > 1 and path not in guarded,
                was_guarded=commit.is_guarded(path) if commit.is_judged else None,
            )
            self.changes[path].append(change)

    def _note_removals(self, commit: ProjectCommit, revert: Revert | None) -> None:
        self.removed_lines |= commit.removed_lines
        self.reverted_lines |= reverted_runs(commit, revert)
        if commit.removed_lines:
            for added, removed in commit.event_changes:
                self.taken_away |= removed - added.keys()

    def _note_exception(
        self, commit: ProjectCommit, exception: CommitException, revert: Revert | None
    ) -> None:
        """Link each parent's version to the commit's, wherever the exception holds."""
        restored = None
        # Undoing a commit of this range brings back content that needs its own chain.
        is_revert = exception.kind == "revert"
        if is_revert and revert and revert.reverted.id in self.positions:
            restored = commit.snapshot_at(revert.mainline)
        for from_top in exception.paths:
            path = from_top.removeprefix(commit.folder)
            self._unlinked.pop(path, None)
            for before in dict.fromkeys(commit.versions_before(path)):
                link = ChainLink(
                    source="exception",
                    name=exception.kind,
                    position=self._position,
                    before=before,
                    after=commit.changes[path],
                    needs=(restored.version(path),) if restored else (),
                )
                self.links[path].append(link)

    def _note_completion(self, commit: ProjectCommit, run: RunInTree) -> None:
        """Add the links of a run that the commit completes."""
        self.completed.append(run)
        unlinked = self._unlinked
        if run.brief in self.changes:
            # A brief belongs to its run even where it is not guarded.
            unlinked[str(run.brief)] = self.changes[str(run.brief)][-1].after
        is_restored = run.completion in self.taken_away
        is_repeat = not is_restored and self._is_repeat(commit, run)
        self.taken_away.discard(run.completion)
        for path, link in list(_run_links(run, unlinked, self._position)):
            # Putting a reverted run's events back does not put its work back.
            if is_restored and run.snapshot.lookup(path) != blob_of(link.after):
                continue
            if not is_repeat:
                self.links[path].append(link)
            if link.source == "edit":
                self.last_edit[path] = self._position
            if path in unlinked and blob_of(unlinked[path]) == blob_of(link.after):
                del unlinked[path]

    def _is_repeat(self, commit: ProjectCommit, run: RunInTree) -> bool:
        """Whether the run has given its links already, here or on the trunk.

        A branch that lives on after its squash completes the same runs once more.
        """
        if run.completion is None:
            return False
        if run.completion in self._linked:
            return True
        self._linked.add(run.completion)
        bases = map(commit.snapshot_at, self._merge_bases)
        return any(has_event(base, run.obpi_id, run.completion) for base in bases)

    def _note_refusals(self, commit: ProjectCommit, result: CommitResult) -> None:
        gate, refused = commit.project.config.gate, result.files.refused
        codes: dict[str, str] = {path: refused[path].code for path in refused}
        if result.error:
            codes = dict.fromkeys(result.guarded, result.error.code)
        for path, code in codes.items():
            if gate == "always" or (gate == "planned" and code != "NO_RUN"):
                self.refused[path].append((str(commit.id), code))


def _run_links(
    run: RunInTree, unlinked: NewVersions, position: int
) -> Iterator[tuple[str, ChainLink]]:
    """The links of a completed run, each with its path.

    `unlinked` is the committed content that may be this run's, though unlisted.
    """
    link = partial(
        ChainLink, name=run.obpi_id, position=position, completion=run.completion
    )
    from_anywhere = partial(link, from_anywhere=True)
    evidence, brief = run.attested, run.brief
    if run.state.followed and not run.state.needs_upgrade:
        for path in filter(run.covers, unlinked):
            version = run.snapshot.version(path)
            yield path, from_anywhere(source="followed", after=version)
    elif evidence and evidence.change:
        for path, edit in run.edits.items():
            edit_link = link(
                source="edit",
                before=edit.before,
                after=edit.after,
                patches=edit.patches,
                whole_patch=edit.whole_patch,
                earlier_patch=edit.earlier_patch,
            )
            yield path, edit_link
        if brief and brief in unlinked:
            yield brief, from_anywhere(source="edit", after=unlinked[brief])
    elif evidence:
        covered = {path: unlinked[path] for path in filter(run.covers, unlinked)}
        for path, version in run.old_evidence.vouches_for(covered):
            yield path, from_anywhere(source="blob", after=version)
