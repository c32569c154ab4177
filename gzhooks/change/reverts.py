"""Finds what a commit reverts, and how exactly.

A forge's message names a request, and no commit. So a revert is also known by what it
undoes: by the runs whose events it takes away, or by the files that it puts back.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gzhooks.change.lines import compare_ledgers, intact_events
from gzhooks.change.steps import ProjectCommit
from gzhooks.git.objects import Commit
from gzhooks.git.ranges import commits_that_change
from gzhooks.git.run import is_ancestor, try_git
from gzhooks.pipeline.attestations import completes
from gzhooks.pipeline.events import Event

# How many of a file's changes are tried, for a revert that names none.
_MOST_TRIED = 20

# The last commit that is undone, and the commit towards which the revert goes back.
_Undone = tuple[Commit, str]


class Revert(NamedTuple):
    reverted: Commit
    # The commit towards which the revert goes back.
    mainline: str
    # The guarded paths at which the commit is not what `git revert` makes.
    departures: set[str]


def find_revert(step: ProjectCommit) -> Revert | None:
    """The first thing that the commit exactly reverts, or else the closest."""
    if len(step.commit.parents) != 1:
        return None
    attempts = []
    for search in (_named_in_message, _holding_removed_runs, _changing_same_files):
        for reverted, mainline in search(step):
            paths = step.trials.departures_from_revert(step.commit, reverted, mainline)
            if paths is None:
                return None
            inside = [path for path in paths if path.startswith(step.folder)]
            relative = (path.removeprefix(step.folder) for path in inside)
            attempt = Revert(reverted, mainline, set(filter(step.is_guarded, relative)))
            if not attempt.departures:
                return attempt
            attempts.append(attempt)
    return min(attempts, key=lambda attempt: len(attempt.departures), default=None)


def _named_in_message(step: ProjectCommit) -> Iterator[_Undone]:
    """The commit that git's own message names, once for each of its parents.

    Only an ancestor counts: the reverse of any other could be any change.
    """
    objects, commit = step.objects, step.commit
    named = re.search(r"This reverts commit ([0-9a-f]{4,64})\b", commit.message)
    if not named:
        return
    # An abbreviated id may fit other objects in one clone, but not in the next.
    fitting = try_git(objects.folder, "rev-parse", f"--disambiguate={named[1]}") or b""
    for oid in sorted(fitting.decode().split()):
        found = objects.find_commit(oid)
        if found and is_ancestor(objects.folder, oid, commit.parents[0]):
            yield from ((found, parent) for parent in found.parents)
            return


def _holding_removed_runs(step: ProjectCommit) -> Iterator[_Undone]:
    """The commits that brought in the whole runs which this one takes away."""
    if not step.removed_lines or not _are_whole_runs(step.removed_lines):
        return
    files = [path for path in step.changes if step.before[0].holds_events(path)]
    missing, last = set(step.removed_lines), None
    for oid in _earlier_changes(step, files):
        earlier = step.step_of(oid)
        came = missing.intersection(earlier.ledger_changes[0].came)
        if came:
            last = last or earlier.commit
            missing -= came
        if last and not missing:
            yield from ((last, parent) for parent in earlier.commit.parents[:1])
            return


def _changing_same_files(step: ProjectCommit) -> Iterator[_Undone]:
    """Recent commits that change the same guarded files, if this says it reverts."""
    guarded = step.guarded()
    # A commit with new events is a run's work, whatever its title.
    if not guarded or "revert" not in step.commit.message.lower() or step.new_lines:
        return
    for oid in _earlier_changes(step, [min(guarded)], _MOST_TRIED):
        earlier = step.step_of(oid)
        if set(filter(step.is_guarded, earlier.diffs[0])) == guarded.keys():
            yield from ((earlier.commit, each) for each in earlier.commit.parents[:1])


def _earlier_changes(
    step: ProjectCommit, paths: list[str], most: int = -1
) -> list[str]:
    from_top = [step.folder + path for path in paths]
    return commits_that_change(step.objects, step.commit.parents[0], from_top, most)


def reverted_runs(step: ProjectCommit, revert: Revert | None) -> set[bytes]:
    """The ledger lines that the commit takes away, if it exactly reverts whole runs."""
    if revert is None or revert.departures or not step.removed_lines:
        return set()
    earlier = step.snapshot_at(revert.mainline)
    later = step.snapshot_at(str(revert.reverted.id))
    diff = step.objects.changes(earlier.tree, later.tree)
    added = compare_ledgers(earlier, later, diff).came
    if step.removed_lines.issubset(added) and _are_whole_runs(step.removed_lines):
        return step.removed_lines
    return set()


def _are_whole_runs(lines: set[bytes]) -> bool:
    """Whether each OBPI's events begin with a start and end with a completion."""
    events: dict[str, list[Event]] = defaultdict(list)
    for entry in sorted(intact_events(lines), key=lambda entry: entry.event.revision):
        events[entry.event.id].append(entry.event)
    return all(own[0].begins_run and completes(own[-1]) for own in events.values())
