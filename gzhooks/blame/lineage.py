"""Follows one file back through its renames, to find the steps that it took.

A graft gives a commit other parents, whatever path git is following there. So a step
may be grafted only where the file had the step's path. Before that path was last
created, it was another file's.
"""

from collections.abc import Iterator
from functools import cache, partial

from gzhooks.blame.past import Past
from gzhooks.blame.steps import FileStep, steps_of_path, undone_to


def steps_of_file(past: Past, paths: set[str]) -> list[FileStep]:
    """The steps of the file that has one of these paths at the tip."""
    steps_of = cache(partial(steps_of_path, past))
    found: list[FileStep] = []
    waiting = [(path, past.tip) for path in sorted(paths)]
    seen = set(waiting)
    while waiting:
        path, tip = waiting.pop()
        life = _PathLife(past, path, tip, steps_of(path))
        found += life.steps
        earlier = sorted(set(life.earlier()) - seen)
        seen.update(earlier)
        waiting += earlier
    return list(dict.fromkeys(found))


class _PathLife:
    """The commits that lead to `tip`, back to where the path was last created."""

    def __init__(self, past: Past, path: str, tip: str, steps: list[FileStep]) -> None:
        self._past, self._path, self._tip = past, path, tip
        self._creations = [
            commit
            for commit in past.changes(path)
            if past.ancestry.reaches(tip, commit)
            and not any(past.commit(commit).versions_before(path))
        ]
        # A step that deletes the path has no lines.
        self.steps = [
            step
            for step in steps
            if self._has(step.end) and past.version(step.end, path)
        ]

    def _has(self, commit: str) -> bool:
        reaches = self._past.ancestry.reaches
        others = (creation for creation in self._creations if creation != commit)
        is_older = any(reaches(creation, commit) for creation in others)
        return reaches(self._tip, commit) and not is_older

    def earlier(self) -> Iterator[tuple[str, str]]:
        """Each other path and commit from which git may take lines."""
        past = self._past
        # A merge's other branch may have had the file under its old path, too.
        for oid in filter(self._has, past.differing(self._path)):
            for index, parent in enumerate(past.ancestry.parents[oid]):
                if past.version(oid, self._path) and not past.version(
                    parent, self._path
                ):
                    renames = past.trials.renames(past.commit(oid).diffs[index])
                    if self._path in renames:
                        yield renames[self._path], parent
        for step in self.steps:
            if step.start and step.old_path:
                yield step.old_path, step.start
            for start in (step.start, undone_to(past, step)):
                if start and past.version(start, self._path) and not self._has(start):
                    yield self._path, start
