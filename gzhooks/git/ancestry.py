"""Questions about a long history that need not read each of its commits."""

from collections.abc import Callable, Iterable
from functools import cached_property

from gzhooks.git.objects import Objects
from gzhooks.git.run import git_lines, literal, parents_in_range


def first_commit_with(
    objects: Objects, tip: str, has_it: Callable[[str], bool]
) -> str | None:
    """The commit at which `has_it` became true. None if it is false of the tip.

    This bisects, as `git bisect` does, and goes on into the branch that a merge took it
    from. If it came more than once, the answer is one of those commits.
    """
    if not has_it(tip):
        return None
    first = _first_on_own_line(objects, tip, has_it)
    for merged in objects.commit(first).parents[1:]:
        if objects.resolve(merged) and has_it(merged):
            return first_commit_with(objects, merged, has_it)
    return first


def _first_on_own_line(
    objects: Objects, tip: str, has_it: Callable[[str], bool]
) -> str:
    """The oldest first-parent commit that has it. A recent one is found soonest."""

    def has_it_back(steps: int) -> bool:
        commit = objects.resolve(f"{tip}~{steps}")
        return commit is not None and has_it(commit)

    with_it, without_it = 0, 1
    while has_it_back(without_it):
        with_it, without_it = without_it, 2 * without_it
    while without_it - with_it > 1:
        middle = (with_it + without_it) // 2
        if has_it_back(middle):
            with_it = middle
        else:
            without_it = middle
    return str(objects.resolve(f"{tip}~{with_it}"))


class Ancestry:
    """The commits of a range with their parents, to ask which descends from which."""

    def __init__(self, folder: str, tip: str, excluded: tuple[str, ...]) -> None:
        self._folder, self._revisions = folder, (tip, "--not", *excluded, "--")
        # Each commit comes after its parents.
        self.parents = parents_in_range(folder, tip, excluded)
        self._descendants: dict[str, bytearray] = {}

    @cached_property
    def positions(self) -> dict[str, int]:
        return {oid: position for position, oid in enumerate(self.parents)}

    def commits_that_change(self, path: str) -> list[str]:
        """The commits on any branch that differ there from a parent, oldest first."""
        search = ("rev-list", "--full-history", *self._revisions, literal(path))
        return self.in_order(git_lines(self._folder, *search))

    def in_order(self, commits: Iterable[str]) -> list[str]:
        """The commits, each after its ancestors. Any outside the range come first."""
        return sorted(commits, key=lambda oid: self.positions.get(oid, -1))

    def between(self, start: str, end: str, commits: Iterable[str]) -> list[str]:
        """Those of the commits that the range `start..end` holds, in order."""
        before_end = {oid for oid in commits if self.reaches(end, oid)}
        return self.in_order(oid for oid in before_end if not self.reaches(start, oid))

    def reaches(self, commit: str, ancestor: str) -> bool:
        """Whether the commit is the other, or descends from it.

        Every commit of the range counts as descending from one outside it.
        """
        if commit not in self.positions:
            return commit == ancestor
        if ancestor not in self.positions:
            return True
        return bool(self._descendants_of(ancestor)[self.positions[commit]])

    def branches_beside(self, commit: str) -> list[str]:
        """The last commits that lack this one, on each branch that later joins it."""
        return [
            parent
            for merge, parents in self.parents.items()
            if len(parents) > 1 and self.reaches(merge, commit)
            for parent in parents
            if parent in self.positions and not self.reaches(parent, commit)
        ]

    def _descendants_of(self, commit: str) -> bytearray:
        """For each position, 1 if that commit reaches this one."""
        if commit not in self._descendants:
            first = self.positions[commit]
            marks = bytearray(len(self.parents))
            marks[first] = 1
            for position in range(first + 1, len(marks)):
                for parent in self._parent_positions[position]:
                    marks[position] |= marks[parent]
            self._descendants[commit] = marks
        return self._descendants[commit]

    @cached_property
    def _parent_positions(self) -> list[list[int]]:
        positions = self.positions
        return [
            [positions[parent] for parent in parents if parent in positions]
            for parents in self.parents.values()
        ]
