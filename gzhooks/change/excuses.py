"""Changes that need no run: git's merge, an exact revert, a bot's commit, a waiver."""

import re
from collections import defaultdict
from typing import Literal, NamedTuple

from msgspec import Struct

from gzhooks.change.lines import compare_ledgers, intact_events
from gzhooks.change.steps import NewVersions, ProjectCommit
from gzhooks.change.waivers import waived_paths
from gzhooks.git.objects import Commit, Objects
from gzhooks.git.ranges import nearest_merge_bases
from gzhooks.git.run import is_ancestor, try_git
from gzhooks.git.trailers import BY_HAND, waiver_reason
from gzhooks.git.versions import Delta
from gzhooks.pipeline.attestations import completes
from gzhooks.pipeline.events import Event
from gzhooks.text import listed, one_line


class Excuse(Struct, frozen=True):
    """An exception: it passes, and the audit lists it for the reviewer."""

    commit: str | None
    kind: Literal[
        "revert",
        "exempt-author",
        "waiver",
        "carried",
        "attested-later",
        "warning",
        "config",
        "signers",
        "conflict",
    ]
    detail: str
    paths: tuple[str, ...] = ()

    def __str__(self) -> str:
        label = f"{self.commit[:10]} " if self.commit else ""
        return f"{label}{self.kind}: {one_line(self.detail)}"


class Revert(NamedTuple):
    """What a commit's message says that it reverts, and how exactly it does."""

    reverted: Commit
    # The parent of that commit towards which the revert goes back.
    mainline: str
    # The guarded paths at which the commit is not what `git revert` makes.
    departures: set[str]


def answerable(step: ProjectCommit) -> NewVersions:
    """The guarded changes, less the files that git merged without help."""
    guarded = step.guarded() if step.is_judged else {}
    if not guarded or len(step.commit.parents) != 2:
        return guarded
    # git's merge reads each folder that both sides changed, such as the ledger's.
    if _applies_the_other_sides_patches(step, guarded):
        return {}
    departures = step.trials.departures_from_merge(step.commit)
    if departures is None:
        return guarded
    return {path: guarded[path] for path in guarded if step.folder + path in departures}


def _applies_the_other_sides_patches(step: ProjectCommit, guarded: NewVersions) -> bool:
    """Whether a merge does to our side just what their side did since they parted."""
    ours, theirs = step.commit.parents
    forks = nearest_merge_bases(step.objects, ours, [theirs])
    if len(forks) != 1:
        return False
    fork = step.snapshot_at(forks[0])
    deltas = []
    for path, merged in guarded.items():
        our_version, their_version = step.versions_before(path)
        deltas += [Delta(our_version, merged), Delta(fork.version(path), their_version)]
    hashes = step.trials.patch_hashes(deltas)
    applied, theirs_alone = hashes[::2], hashes[1::2]
    return all(hashes) and applied == theirs_alone


def excuse(
    step: ProjectCommit, guarded: NewVersions, revert: Revert | None
) -> Excuse | None:
    """Only a bound waiver can leave out some of the guarded changes."""
    commit = step.commit
    paths = tuple(step.folder + path for path in guarded)
    reason = waiver_reason(commit.message)
    if reason:
        return Excuse(commit.id, "waiver", reason, paths)
    exempt = {author.lower() for author in step.project.config.exempt_authors}
    for word in commit.author:
        if word.lower() in exempt:
            return Excuse(commit.id, "exempt-author", word, paths)
    if revert and revert.departures.isdisjoint(guarded):
        return Excuse(commit.id, "revert", str(revert.reverted.id), paths)
    waived = tuple(step.folder + path for path in waived_paths(step, guarded))
    if waived:
        return Excuse(commit.id, "waiver", f"{BY_HAND}: {listed(waived)}", waived)
    return None


def find_revert(step: ProjectCommit) -> Revert | None:
    """Of the ways to revert a merge, this gives the one that comes closest."""
    reverted = _named_as_reverted(step.objects, step.commit)
    if reverted is None:
        return None
    attempts = []
    for mainline in reverted.parents:
        paths = step.trials.departures_from_revert(step.commit, reverted, mainline)
        if paths is None:
            return None
        inside = [path for path in paths if path.startswith(step.folder)]
        relative = (path.removeprefix(step.folder) for path in inside)
        departures = set(filter(step.is_guarded, relative))
        attempts.append(Revert(reverted, mainline, departures))
    return min(attempts, key=lambda attempt: len(attempt.departures), default=None)


def _named_as_reverted(objects: Objects, commit: Commit) -> Commit | None:
    """Only an ancestor counts: the reverse of any other could be any change."""
    named = re.search(r"This reverts commit ([0-9a-f]{4,64})\b", commit.message)
    if not named or len(commit.parents) != 1:
        return None
    # An abbreviated id may fit other objects in one clone, but not in the next.
    fitting = try_git(objects.folder, "rev-parse", f"--disambiguate={named[1]}") or b""
    for oid in sorted(fitting.decode().split()):
        found = objects.find_commit(oid)
        if found and is_ancestor(objects.folder, oid, commit.parents[0]):
            return found
    return None


def reverted_runs(step: ProjectCommit, revert: Revert | None) -> set[bytes]:
    """The ledger lines that the commit takes away, if it exactly reverts whole runs."""
    if revert is None or revert.departures or not step.removed_lines:
        return set()
    earlier = step.snapshot_at(revert.mainline)
    later = step.snapshot_at(str(revert.reverted.id))
    diff = step.objects.changes(earlier.tree, later.tree)
    added = compare_ledgers(earlier, later, diff).came
    if not step.removed_lines.issubset(added):
        return set()
    events: dict[str, list[Event]] = defaultdict(list)
    for entry in intact_events(step.removed_lines):
        events[entry.event.id].append(entry.event)
    return step.removed_lines if all(map(_are_whole, events.values())) else set()


def _are_whole(events: list[Event]) -> bool:
    """Whether one OBPI's events begin with a start and end with a completion."""
    ordered = sorted(events, key=lambda event: event.revision)
    return ordered[0].begins_run and completes(ordered[-1])
