"""What a range of commits did to one project, and what accounts for it.

Once its `tally` has been given the range's commits, an `Account` can say of any path
which content a chain of links leads to, and whether a refused commit was made up for.
"""

from functools import cached_property

from gzhooks.change.chain import ChainLink, Chains
from gzhooks.change.snapshots import Snapshot
from gzhooks.change.steps import ProjectCommit, Projects
from gzhooks.change.tally import Tally
from gzhooks.git.objects import Commit
from gzhooks.git.ranges import CommitRange
from gzhooks.git.versions import Version


class Account:
    def __init__(
        self,
        projects: Projects,
        span: CommitRange,
        folder: str,
        judge: str | None,
        *,
        trusts_set_up: bool,
        afresh: bool = False,
    ) -> None:
        """`judge` is the commit whose config applies to what forks before set-up.

        If the range sets the project up, its chains begin at that commit. Without
        `trusts_set_up` they begin just before it, so that a review shows its work.
        With `afresh` they take no link, so that a review shows all that differs.
        """
        self._projects, self._span, self._folder = projects, span, folder
        self._judge, self._trusts_set_up = judge, trusts_set_up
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
        return [path for path in first if all(path in other for other in others)]

    def touched(self) -> set[str]:
        """Those, and the paths that commits changed and then changed back."""
        return {*self.differing(), *self.tally.moves}

    def held(self, path: str) -> list[Version]:
        """The path's versions that every clone with the range has, oldest first."""
        roots = [start.version(path) for start in self.starts]
        return [*roots, *(move.after for move in self.tally.moves.get(path, ()))]

    def chains(self, path: str) -> Chains:
        if path not in self._chains:
            earlier: list[Snapshot] = []
            if self._starting_step is not self.whole:
                # An edit can start from before the set-up that its run committed.
                earlier = self._starting_step.before
            self._chains[path] = Chains(
                roots=[start.version(path) for start in self.starts],
                before_set_up=[snapshot.version(path) for snapshot in earlier],
                links=[] if self._afresh else self.tally.links.get(path, []),
                moves=self.tally.moves.get(path, []),
                tip=self.whole.after.version(path),
                patch_hashes=self._projects.trials.patch_hashes,
            )
        return self._chains[path]

    def chains_along(self, path: str, links: list[ChainLink]) -> Chains:
        """The chains that only these links make, trusting nothing in the range."""
        return Chains(
            roots=[start.version(path) for start in self.whole.before],
            before_set_up=[],
            links=links,
            moves=self.tally.moves.get(path, []),
            tip=self.whole.after.version(path),
            patch_hashes=self._projects.trials.patch_hashes,
        )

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
        return path in self.tally.refused or self.whole.is_guarded(path)

    def is_settled(self, path: str) -> bool:
        """Whether the path's content at the tip, and every commit to it, would pass."""
        refused = self.tally.refused.get(path, ())
        forgiven = (self._forgives(path, position, code) for position, code in refused)
        return self.chains(path).tip_stands and all(forgiven)
