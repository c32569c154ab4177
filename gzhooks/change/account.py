"""What a range of commits did to one project, and what accounts for it.

An `Account` is given the range's commits, oldest first. It rules on each, and notes for
each path the moves that commits made and the links that runs and exceptions give.
Afterwards it can say, of any path, which content a chain of those links leads to.
"""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from gzhooks.change.chain import Chains, Move, Passage
from gzhooks.change.claims import RunInTree
from gzhooks.change.excuses import (
    Excuse,
    Revert,
    answerable,
    excuse,
    find_revert,
    reverted_runs,
)
from gzhooks.change.ledgers import Ledgers, active, completed, has_completion
from gzhooks.change.lines import intact_events
from gzhooks.change.links import exception_links, run_links
from gzhooks.change.rules import Ruling, rule_on
from gzhooks.change.snapshots import Snapshot
from gzhooks.change.steps import NewVersions, ProjectCommit, Projects
from gzhooks.errors import GzError
from gzhooks.git.objects import Commit
from gzhooks.git.ranges import CommitRange
from gzhooks.git.versions import Version, blob_of


class Judgement(NamedTuple):
    """How one commit stands by itself. Later commits can make up for a refusal."""

    guarded: NewVersions
    excuse: Excuse | None = None
    ruling: Ruling = Ruling({}, {})
    # The runs that the ruling went by.
    runs: tuple[RunInTree, ...] = ()
    # Why there is no ruling, although one is due.
    error: GzError | None = None


class Account:
    def __init__(
        self,
        projects: Projects,
        span: CommitRange,
        folder: str,
        judge: str | None,
        *,
        trusts_set_up: bool,
    ) -> None:
        """`judge` is the commit whose config applies to what forks before set-up.

        If the range sets the project up, its chains begin at that commit. Without
        `trusts_set_up` they begin just before it, so that a review shows its work.
        """
        self._projects, self._span, self._folder = projects, span, folder
        self._judge, self._trusts_set_up = judge, trusts_set_up
        self._positions = {oid: index for index, oid in enumerate(span.commits)}
        self.ledgers = Ledgers()
        # The runs that the range completes, oldest first.
        self.completed: list[RunInTree] = []
        # Ledger lines that commits removed, and those of them that they were free to.
        self.removed_lines: set[bytes] = set()
        self.reverted_lines: set[bytes] = set()

        self._set_up: ProjectCommit | None = None
        self._links: dict[str, list[Passage]] = defaultdict(list)
        self._moves: dict[str, list[Move]] = defaultdict(list)
        # By path, the position of each commit that was refused, with the code.
        self._refused: dict[str, list[tuple[int, str]]] = defaultdict(list)
        self._last_edit: dict[str, int] = {}
        # The latest content of the guarded paths that no run has claimed since.
        self._unclaimed: NewVersions = {}
        # By the hash of their completion, the runs that have given their links, and
        # those whose events a commit has taken away since.
        self._linked: set[str | None] = set()
        self._taken_away: set[str | None] = set()
        self._chains: dict[str, Chains] = {}

    def enter(self, step: ProjectCommit) -> Judgement:
        position = self._positions[str(step.commit.id)]
        if not step.is_judged and self._set_up is None:
            self._set_up = step
        self.ledgers.follow(step)
        guarded = answerable(step)
        revert = find_revert(step) if guarded or step.removed_lines else None
        self._note_moves(step, guarded, position)
        self._note_removals(step, revert)

        found = excuse(step, guarded, revert) if guarded else None
        if found:
            self._note_exception(step, guarded, found, revert, position)
        else:
            self._unclaimed |= guarded
        needs_ruling = guarded and not found and step.project.config.gate != "off"
        try:
            ended = completed(step)
            for claim in ended:
                self._note_completion(claim, position)
            if not needs_ruling:
                return Judgement(guarded, found)
            runs = [*active(step, self.ledgers.unfinished(step.after)), *ended]
            judgement = Judgement(guarded, None, rule_on(step, guarded, runs), (*runs,))
        except GzError as error:
            if error.code not in ("LEDGER_DAMAGED", "BAD_BRIEF"):
                raise
            judgement = Judgement(guarded, found, error=error if needs_ruling else None)
        self._note_refusals(step, judgement, position)
        return judgement

    def _note_moves(
        self, step: ProjectCommit, answered: NewVersions, position: int
    ) -> None:
        is_merge = len(step.commit.parents) > 1
        for path, version in step.changes.items():
            if not step.project.is_ledger(path):
                parents = tuple(step.versions_before(path))
                by_git = is_merge and path not in answered
                move = Move(position, step.commit.id, parents, version, by_git)
                self._moves[path].append(move)

    def _note_removals(self, step: ProjectCommit, revert: Revert | None) -> None:
        self.removed_lines |= step.removed_lines
        self.reverted_lines |= reverted_runs(step, revert)
        for entry in intact_events(step.removed_lines):
            self._taken_away.add(entry.event.payload_hash)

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
        if found.kind == "revert" and revert and revert.reverted.id in self._positions:
            restored = step.snapshot_at(revert.mainline)
        for path, link in exception_links(step, guarded, found, restored, position):
            self._links[path].append(link)
            self._unclaimed.pop(path, None)

    def _note_completion(self, claim: RunInTree, position: int) -> None:
        self.completed.append(claim)
        unclaimed = self._unclaimed
        if claim.brief in self._moves:
            # A brief belongs to its run even where it is not guarded.
            unclaimed[str(claim.brief)] = self._moves[str(claim.brief)][-1].after
        is_restored = claim.completion in self._taken_away
        is_spent = not is_restored and self._is_spent(claim)
        self._taken_away.discard(claim.completion)
        for path, link in list(run_links(claim, unclaimed, position)):
            # Putting a reverted run's events back does not put its work back.
            if is_restored and claim.snapshot.lookup(path) != blob_of(link.after):
                continue
            if not is_spent:
                self._links[path].append(link)
            if link.source == "edit":
                self._last_edit[path] = position
            if path in unclaimed and blob_of(unclaimed[path]) == blob_of(link.after):
                del unclaimed[path]

    def _is_spent(self, claim: RunInTree) -> bool:
        """A branch that lives on after its squash completes the same runs once more."""
        if claim.completion is None:
            return False
        if claim.completion in self._linked:
            return True
        self._linked.add(claim.completion)
        return any(has_completion(base, claim) for base in self.whole.before)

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
                self._refused[path].append((position, code))

    @cached_property
    def whole(self) -> ProjectCommit:
        """The range, taken as one commit."""
        span, objects = self._span, self._projects.objects
        tip = next(reversed(span.commits), None) or next(iter(span.merge_bases), None)
        commit = objects.commit(tip) if tip else Commit(objects.empty_tree, ())
        as_one = commit._replace(parents=span.merge_bases)
        return self._projects.step(as_one, self._folder, self._judge)

    @property
    def base(self) -> str | None:
        """The commit at which the chains begin."""
        if self._starting_step is not self.whole:
            return self._starting_step.commit.id
        return next(iter(self._span.merge_bases), None)

    @property
    def _starting_step(self) -> ProjectCommit:
        """The commit that sets the project up, if the range holds its beginning."""
        return self.whole if self.whole.is_judged else self._set_up or self.whole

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
        return [path for path in first if all(path in other for other in others)]

    def touched(self) -> set[str]:
        """Those, and the paths that commits changed and then changed back."""
        return {*self.differing(), *self._moves}

    def held(self, path: str) -> list[Version]:
        """The path's versions that every clone with the range has, oldest first."""
        roots = [start.version(path) for start in self.starts]
        return [*roots, *(move.after for move in self._moves.get(path, ()))]

    def chains(self, path: str) -> Chains:
        if path not in self._chains:
            earlier: list[Snapshot] = []
            if self._starting_step is not self.whole:
                # An edit can start from before the set-up that its run committed.
                earlier = self._starting_step.before
            self._chains[path] = Chains(
                roots=[start.version(path) for start in self.starts],
                before_set_up=[snapshot.version(path) for snapshot in earlier],
                links=self._links.get(path, []),
                moves=self._moves.get(path, []),
                tip=self.whole.after.version(path),
                patch_hashes=self._projects.trials.patch_hashes,
            )
        return self._chains[path]

    def forgives(self, path: str, commit: str, code: str) -> bool:
        """Whether the range makes up for a commit that was refused over this path."""
        return self._forgives(path, self._positions[commit], code)

    def _forgives(self, path: str, position: int, code: str) -> bool:
        if code == "NOT_ATTESTED" and self.chains(path).tip_stands:
            return True
        if self._last_edit.get(path, -1) < position:
            return False
        # A human has since been shown the way to content that builds on that commit.
        chains = self.chains(path)
        since = (move.after for move in self._moves[path] if move.position >= position)
        return chains.tip_stands or any(map(chains.reaches, since))

    def is_checked(self, path: str) -> bool:
        """Whether the audit of this range looks at the path."""
        return path in self._refused or self.whole.is_guarded(path)

    def is_settled(self, path: str) -> bool:
        """Whether the path's content at the tip, and every commit to it, would pass."""
        refused = self._refused.get(path, ())
        forgiven = (self._forgives(path, position, code) for position, code in refused)
        return self.chains(path).tip_stands and all(forgiven)
