"""What a range of commits did to one project, and what accounts for it.

Once its `tally` has been given the range's commits, an `Account` can say of any path
which content a chain of links leads to, and whether a refused commit was made up for.
"""

from functools import cached_property
from itertools import pairwise, takewhile

from gzhooks.change.chain import ChainLink, Chains
from gzhooks.change.claims import RunInTree
from gzhooks.change.snapshots import Snapshot
from gzhooks.change.steps import ProjectCommit, Projects
from gzhooks.change.tally import Tally
from gzhooks.git.objects import Commit
from gzhooks.git.ranges import CommitRange, commits_that_change
from gzhooks.git.versions import Delta, Version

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
