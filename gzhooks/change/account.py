"""MERGED: write this module's docstring."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise, takewhile
from typing import Literal, NamedTuple

from gzhooks.change.chain import ChainLink, Chains, Move
from gzhooks.change.claims import (
    Ledgers,
    Ruling,
    RunInTree,
    active,
    completed,
    has_completion,
    rule_on,
)
from gzhooks.change.commits import NewVersions, ProjectCommit, Projects
from gzhooks.change.exceptions import (
    Excuse,
    Revert,
    answerable,
    excuse,
    find_revert,
    reverted_runs,
)
from gzhooks.change.snapshots import Snapshot
from gzhooks.errors import GzError
from gzhooks.git.objects import Commit
from gzhooks.git.ranges import CommitRange, commits_that_change
from gzhooks.git.versions import Delta, Version, blob_of

# MERGED change.links:
# The links that a completed run, or a commit with an exception, gives to chains.


Links = Iterator[tuple[str, ChainLink]]


def exception_links(
    step: ProjectCommit,
    guarded: NewVersions,
    found: Excuse,
    restored: Snapshot | None,
    position: int,
) -> Links:
    """`restored` is what a revert goes back to, if that needs a chain of its own."""
    for path, after in guarded.items():
        needs = (restored.version(path),) if restored else ()
        for before in dict.fromkeys(step.versions_before(path)):
            link = ChainLink(
                source="exception",
                name=found.kind,
                position=position,
                before=before,
                after=after,
                needs=needs,
            )
            yield path, link


def run_links(claim: RunInTree, unclaimed: NewVersions, position: int) -> Links:
    """`unclaimed` is the committed content that may be this run's, though unlisted."""

    def from_anywhere(
        source: Literal["edit", "blob", "followed"], after: Version
    ) -> ChainLink:
        return ChainLink(
            source=source,
            name=claim.obpi_id,
            position=position,
            after=after,
            from_anywhere=True,
            completion=claim.completion,
        )

    evidence = claim.attested
    if claim.run.followed and not claim.run.needs_upgrade:
        for path in filter(claim.covers, unclaimed):
            yield path, from_anywhere("followed", claim.snapshot.version(path))
    elif evidence and evidence.change:
        yield from _edit_links(claim, position)
        if claim.brief in unclaimed:
            yield str(claim.brief), from_anywhere("edit", unclaimed[str(claim.brief)])
    elif evidence:
        covered = {path: unclaimed[path] for path in filter(claim.covers, unclaimed)}
        old = claim.old_evidence
        for path, version in old.vouches_for(covered, claim.attested_earlier):
            yield path, from_anywhere("blob", version)


def _edit_links(claim: RunInTree, position: int) -> Links:
    for path, edit in claim.edits.items():
        link = ChainLink(
            source="edit",
            name=claim.obpi_id,
            position=position,
            before=edit.before,
            after=edit.after,
            patches=tuple(filter(None, (edit.patch, edit.whole_patch))),
            whole_patch=edit.whole_patch,
            earlier_patch=edit.earlier_patch,
            completion=claim.completion,
        )
        yield path, link


# MERGED change.tally:
# Takes in one project's commits, oldest first, and rules on each.
#
# For each path it notes the moves that commits made, the links that runs and exceptions
# give, and the commits that were refused. An `Account` draws the conclusions.


class Judgement(NamedTuple):
    """How one commit stands by itself. Later commits can make up for a refusal."""

    # The guarded changes that no exception covers.
    guarded: NewVersions
    excuse: Excuse | None = None
    ruling: Ruling = Ruling({}, {})
    # The runs that the ruling went by.
    runs: tuple[RunInTree, ...] = ()
    # Why there is no ruling, although one is due.
    error: GzError | None = None


class Tally:
    def __init__(self, span: CommitRange) -> None:
        self._merge_bases = span.merge_bases
        self.positions = {oid: index for index, oid in enumerate(span.commits)}
        self.ledgers = Ledgers()
        # The commit that adds the project, if the range has it.
        self.set_up: ProjectCommit | None = None
        # The runs that the range completes, oldest first.
        self.completed: list[RunInTree] = []
        # Ledger lines that commits removed, and those of them that they were free to.
        self.removed_lines: set[bytes] = set()
        self.reverted_lines: set[bytes] = set()
        # The hashes of the events that a commit removed, and that none has put back.
        self.taken_away: set[str | None] = set()

        self.links: dict[str, list[ChainLink]] = defaultdict(list)
        self.moves: dict[str, list[Move]] = defaultdict(list)
        # By path, the position of each commit that was refused, with the code.
        self.refused: dict[str, list[tuple[int, str]]] = defaultdict(list)
        # By path, the position of the last commit that completes a run with an edit.
        self.last_edit: dict[str, int] = {}
        # The paths that a commit changed while they were guarded.
        self.guarded: set[str] = set()
        # The paths that a commit changed while one of our runs was open for them.
        self.in_progress: set[str] = set()

        # The latest content of the guarded paths that no run has claimed since.
        self._unclaimed: NewVersions = {}
        # By the hash of their completion, the runs that have given their links.
        self._linked: set[str | None] = set()

    def enter(self, step: ProjectCommit) -> Judgement:
        position = self.positions[str(step.commit.id)]
        if not step.is_judged and self.set_up is None:
            self.set_up = step
        self.ledgers.follow(step)
        guarded = answerable(step)
        revert = find_revert(step) if guarded or step.removed_lines else None
        self._note_moves(step, guarded, position)
        self._note_removals(step, revert)

        found = excuse(step, guarded, revert) if guarded else None
        if found:
            paths = (path.removeprefix(step.folder) for path in found.paths)
            excused = {path: guarded.pop(path) for path in paths}
            self._note_exception(step, excused, found, revert, position)
        self._unclaimed |= guarded
        needs_ruling = guarded and step.project.config.gate != "off"
        try:
            ended = completed(step)
            for claim in ended:
                self._note_completion(step, claim, position)
            if not needs_ruling:
                return Judgement(guarded, found)
            runs = [*active(step, self.ledgers.unfinished(step.after)), *ended]
            ruling = rule_on(step, guarded, runs)
            judgement = Judgement(guarded, found, ruling, tuple(runs))
        except GzError as error:
            if error.code not in ("LEDGER_DAMAGED", "BAD_BRIEF"):
                raise
            judgement = Judgement(guarded, found, error=error if needs_ruling else None)
        self._note_refusals(step, judgement, position)
        for claim in judgement.runs:
            if claim.is_open and not claim.run.followed:
                self.in_progress.update(filter(claim.covers, guarded))
        return judgement

    def _note_moves(
        self, step: ProjectCommit, answered: NewVersions, position: int
    ) -> None:
        is_merge = len(step.commit.parents) > 1
        for path, version in step.changes.items():
            if not step.after.project.is_ledger(path):
                parents = tuple(step.versions_before(path))
                by_git = is_merge and path not in answered
                was_free = step.is_judged and not step.is_guarded(path)
                move = Move(
                    position, step.commit.id, parents, version, by_git, was_free
                )
                self.moves[path].append(move)
                if step.is_judged and not was_free:
                    self.guarded.add(path)

    def _note_removals(self, step: ProjectCommit, revert: Revert | None) -> None:
        self.removed_lines |= step.removed_lines
        self.reverted_lines |= reverted_runs(step, revert)
        if step.removed_lines:
            for came, went in step.event_changes:
                self.taken_away |= went - came.keys()

    def _note_exception(
        self,
        step: ProjectCommit,
        guarded: NewVersions,
        found: Excuse,
        revert: Revert | None,
        position: int,
    ) -> None:
        restored = None
        # Undoing a commit of this range brings back content that must stand on its own.
        if found.kind == "revert" and revert and revert.reverted.id in self.positions:
            restored = step.snapshot_at(revert.mainline)
        for path, link in exception_links(step, guarded, found, restored, position):
            self.links[path].append(link)
            self._unclaimed.pop(path, None)

    def _note_completion(
        self, step: ProjectCommit, claim: RunInTree, position: int
    ) -> None:
        self.completed.append(claim)
        unclaimed = self._unclaimed
        if claim.brief in self.moves:
            # A brief belongs to its run even where it is not guarded.
            unclaimed[str(claim.brief)] = self.moves[str(claim.brief)][-1].after
        is_restored = claim.completion in self.taken_away
        is_spent = not is_restored and self._is_spent(step, claim)
        self.taken_away.discard(claim.completion)
        for path, link in list(run_links(claim, unclaimed, position)):
            # Putting a reverted run's events back does not put its work back.
            if is_restored and claim.snapshot.lookup(path) != blob_of(link.after):
                continue
            if not is_spent:
                self.links[path].append(link)
            if link.source == "edit":
                self.last_edit[path] = position
            if path in unclaimed and blob_of(unclaimed[path]) == blob_of(link.after):
                del unclaimed[path]

    def _is_spent(self, step: ProjectCommit, claim: RunInTree) -> bool:
        """A branch that lives on after its squash completes the same runs once more."""
        if claim.completion is None:
            return False
        if claim.completion in self._linked:
            return True
        self._linked.add(claim.completion)
        bases = map(step.snapshot_at, self._merge_bases)
        return any(has_completion(base, claim) for base in bases)

    def _note_refusals(
        self, step: ProjectCommit, judgement: Judgement, position: int
    ) -> None:
        gate = step.project.config.gate
        codes: dict[str, str] = {
            path: refusal.code for path, refusal in judgement.ruling.refused.items()
        }
        if judgement.error:
            codes = dict.fromkeys(judgement.guarded, judgement.error.code)
        for path, code in codes.items():
            if gate == "always" or (gate == "planned" and code != "NO_RUN"):
                self.refused[path].append((position, code))


# MERGED change.account:
# What a range of commits did to one project, and what accounts for it.
#
# Once its `tally` has been given the range's commits, an `Account` can say of any path
# which content a chain of links leads to, and whether a refused commit was made up for.


# The name of a link for a change that was made while its path was not guarded.
UNGUARDED = "unguarded"
# How far back a file's history is searched for an edit that a branch dropped.
_MOST_VERSIONS = 50


class Account:
    def __init__(
        self,
        projects: Projects,
        span: CommitRange,
        folder: str,
        policy_base: str | None,
        *,
        trusts_set_up: bool,
        afresh: bool = False,
    ) -> None:
        """`policy_base` is the commit whose policy applies, as in `Projects.walk`.

        If the range sets the project up, its chains begin at that commit. Without
        `trusts_set_up` they begin just before it, so that a review shows its work.
        With `afresh` they take no link, so that a review shows all that differs.
        """
        self._projects, self._span, self._folder = projects, span, folder
        self._policy_base, self._trusts_set_up = policy_base, trusts_set_up
        self._afresh = afresh
        self.tally = Tally(span)
        self._chains: dict[str, Chains] = {}

    @cached_property
    def whole(self) -> ProjectCommit:
        """The range, taken as one commit."""
        span, objects = self._span, self._projects.objects
        tip = next(reversed(span.commits), None) or next(iter(span.merge_bases), None)
        commit = objects.commit(tip) if tip else Commit(objects.empty_tree, ())
        as_one = commit._replace(parents=span.merge_bases)
        return self._projects.step(as_one, self._folder, self._policy_base)

    @property
    def base(self) -> str | None:
        """The commit to give `gz done --base`, so that it finds the same gaps."""
        whole = self.whole
        if self._starting_step is not whole:
            return self._starting_step.commit.id
        if self._policy_base and whole.project != whole.before[0].project:
            return self._policy_base
        return next(iter(self._span.merge_bases), None)

    @property
    def _starting_step(self) -> ProjectCommit:
        """The commit that sets the project up, if the range holds its beginning."""
        if self.tally.set_up and not self.whole.is_judged:
            return self.tally.set_up
        return self.whole

    @cached_property
    def starts(self) -> list[Snapshot]:
        """The project where the chains begin."""
        step = self._starting_step
        if step is self.whole:
            return step.before
        at_set_up = [step.after] if self._trusts_set_up else step.before
        # The trunk that does not have the project yet may have moved on meanwhile.
        return [*at_set_up, *(self.whole.before if self._span.merge_bases else ())]

    def differing(self) -> list[str]:
        """The paths whose content at the tip is not that at the start."""
        if self._starting_step is self.whole:
            return list(self.whole.changes)
        objects, tip = self._projects.objects, self.whole.after
        first, *others = (objects.changes(each.tree, tip.tree) for each in self.starts)
        paths = (path for path in first if not path.startswith(self._nested))
        return [path for path in paths if all(path in other for other in others)]

    @cached_property
    def _nested(self) -> tuple[str, ...]:
        """The folders that other projects answer for, at the tip."""
        return self._projects.nested_in(self.whole.after)

    def touched(self) -> set[str]:
        """Those, and the paths that commits changed back or that lack an edit."""
        return {*self.differing(), *self.tally.moves, *self.with_dropped_edits()}

    def is_guarded(self, path: str) -> bool:
        """Whether the range's policy guards the path, or did when it changed."""
        return path in self.tally.guarded or self.whole.is_guarded(path)

    def gaps(self) -> list[str]:
        """The guarded paths that differ, and to whose content no chain leads."""
        guarded = filter(self.is_guarded, self.differing())
        return [path for path in guarded if not self.chains(path).tip_stands]

    def held(self, path: str) -> list[Version]:
        """The path's versions that every clone with the range has, oldest first."""
        roots = [start.version(path) for start in self.starts]
        return [*roots, *(move.after for move in self.tally.moves.get(path, ()))]

    def chains(self, path: str) -> Chains:
        if path not in self._chains:
            links = [] if self._afresh else self._links(path)
            self._chains[path] = self.chains_along(path, links)
        return self._chains[path]

    def _links(self, path: str) -> list[ChainLink]:
        """A guarded path also has a link for each change from when it was not."""
        links = self.tally.links.get(path, [])
        free = [move for move in self.tally.moves.get(path, ()) if move.was_free]
        if not (free and self.is_guarded(path)):
            return links
        free_links = [
            ChainLink(
                source="exception",
                name=UNGUARDED,
                position=move.position,
                before=before,
                after=move.after,
            )
            for move in free
            for before in move.parents
        ]
        return sorted([*free_links, *links], key=lambda link: link.position)

    def chains_along(
        self, path: str, links: list[ChainLink], *, trusts_set_up: bool = True
    ) -> Chains:
        """The chains that these links make."""
        starts, earlier = self.whole.before, []
        if trusts_set_up and self._starting_step is not self.whole:
            # An edit can start from before the set-up that its run committed.
            starts, earlier = self.starts, self._starting_step.before
        return Chains(
            roots=[start.version(path) for start in starts],
            before_set_up=[snapshot.version(path) for snapshot in earlier],
            links=links,
            moves=self.tally.moves.get(path, []),
            tip=self.whole.after.version(path),
            patch_hashes=self._projects.trials.patch_hashes,
        )

    def with_dropped_edits(self) -> list[str]:
        """The paths for which `dropped_edits` finds any."""
        return [path for path in sorted(self.tally.links) if self.dropped_edits(path)]

    def dropped_edits(self, path: str, chains: Chains | None = None) -> list[ChainLink]:
        """The edits to a guarded path that the tip lacks, for no known reason."""
        if path not in self.tally.links or not self.is_guarded(path):
            return []
        if path.startswith(self._nested):
            return []
        return [
            link
            for link in (chains or self.chains(path)).dropped()
            if link.completion in self.landed and not self._trunk_has(path, link)
        ]

    @cached_property
    def landed(self) -> dict[object, RunInTree]:
        """The runs that the range completes, by the hash of that event if it is ours.

        That leaves out any whose events a revert took away again. It also leaves out
        any with neither its brief nor an edit here: where the ledger is one file, a
        cherry-pick brings the events of the runs before it along.
        """
        return {
            claim.completion or id(claim): claim
            for claim in self.tally.completed
            if claim.completion not in self.tally.taken_away
            and not self._has_only_events(claim)
        }

    def _has_only_events(self, claim: RunInTree) -> bool:
        if claim.brief is None or claim.snapshot.lookup(claim.brief) or not claim.edits:
            return False
        return not any(
            self.has_taken(claim, path) or edit.after in self.held(path)[1:]
            for path, edit in claim.edits.items()
        )

    def has_taken(self, claim: RunInTree, path: str) -> bool:
        """Whether the run's edit is on the way to the path's content at the tip."""
        chains = self.chains(path)
        links = (chains.links[arrival.rank] for arrival in chains.way_to_tip())
        return any(link.completion == claim.completion for link in links)

    def _trunk_has(self, path: str, edit: ChainLink) -> bool:
        """Whether the trunk made the same edit, so that a rebase left it out."""
        objects, trials = self._projects.objects, self._projects.trials
        for base in self._span.merge_bases:
            commits = commits_that_change(
                objects, base, [self._folder + path], _MOST_VERSIONS
            )
            history = [self.whole.snapshot_at(each).version(path) for each in commits]
            # Newest first, back to the one that the edit starts from.
            versions = list(takewhile(lambda each: each != edit.before, history))
            if edit.after in versions:
                return True
            deltas = [Delta(older, newer) for newer, older in pairwise(versions)]
            if len(versions) < len(history):
                deltas += [Delta(edit.before, version) for version in versions]
            if any(trials.has_patch(delta, edit.patches) for delta in deltas):
                return True
        return False

    def forgives(self, path: str, commit: str, code: str) -> bool:
        """Whether the range makes up for a commit that was refused over this path."""
        return self._forgives(path, self.tally.positions[commit], code)

    def _forgives(self, path: str, position: int, code: str) -> bool:
        if code == "NOT_ATTESTED" and self.chains(path).tip_stands:
            return True
        if self.tally.last_edit.get(path, -1) < position:
            return False
        # A human has since been shown the way to content that builds on that commit.
        chains = self.chains(path)
        since = (
            move.after for move in self.tally.moves[path] if move.position >= position
        )
        return chains.tip_stands or any(map(chains.reaches, since))

    def is_checked(self, path: str) -> bool:
        """Whether the audit of this range looks at the path."""
        return path in self.tally.refused or self.is_guarded(path)

    def is_settled(self, path: str) -> bool:
        """Whether the path's content at the tip, and every commit to it, would pass."""
        refused = self.tally.refused.get(path, ())
        forgiven = (self._forgives(path, position, code) for position, code in refused)
        is_whole = self.chains(path).tip_stands and not self.dropped_edits(path)
        return is_whole and all(forgiven)
