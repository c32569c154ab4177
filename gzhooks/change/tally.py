"""Takes in one project's commits, oldest first, and rules on each.

For each path it notes the moves that commits made, the links that runs and exceptions
give, and the commits that were refused. An `Account` draws the conclusions.
"""

from collections import defaultdict
from typing import NamedTuple

from gzhooks.change.chain import ChainLink, Move
from gzhooks.change.claims import RunInTree
from gzhooks.change.excuses import Excuse, answerable, excuse
from gzhooks.change.ledgers import Ledgers, active, completed, has_completion
from gzhooks.change.links import exception_links, run_links
from gzhooks.change.reverts import Revert, find_revert, reverted_runs
from gzhooks.change.rules import Ruling, rule_on
from gzhooks.change.steps import NewVersions, ProjectCommit
from gzhooks.errors import GzError
from gzhooks.git.ranges import CommitRange
from gzhooks.git.versions import blob_of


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
