"""MERGED: write this module's docstring."""

import hashlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from msgspec import Struct

from gzhooks.briefs.reader import adr_mode, document_name, pick_adr
from gzhooks.change.commits import (
    NewVersions,
    ProjectCommit,
    compare_ledgers,
    intact_events,
)
from gzhooks.change.snapshots import Snapshot
from gzhooks.errors import GzError
from gzhooks.git.objects import Commit
from gzhooks.git.ranges import commits_that_change, nearest_merge_bases
from gzhooks.git.run import is_ancestor, try_git
from gzhooks.git.trailers import BY_HAND, waived_tokens, waiver_reason
from gzhooks.git.versions import Delta
from gzhooks.pipeline.events import Event, canonical
from gzhooks.pipeline.history import completes
from gzhooks.text import listed, one_line

# MERGED change.waivers:
# Waivers that are bound to the edits of one commit.
#
# Such a waiver lists a token for each edit: a hash of its path and its patch. So it
# survives a clean rebase, and in a squash it covers only the files whose patch is still
# that edit's. A commit with many files has one token for all its guarded edits.


_MOST_TOKENS = 20


def tokens_for(
    step: ProjectCommit, guarded: NewVersions, paths: list[str]
) -> list[str]:
    """The tokens that waive these of the commit's guarded changes."""
    tokens = _tokens(step, guarded) if paths else {}
    if len(paths) > _MOST_TOKENS and len(paths) == len(guarded):
        return [_hash(tokens)]
    return [tokens[path] for path in paths]


def waived_paths(step: ProjectCommit, guarded: NewVersions) -> list[str]:
    """The paths that the commit's bound waivers cover, if the policy allows any."""
    listed = waived_tokens(step.commit.message)
    if not (listed and step.project.config.waive_humans):
        return []
    tokens = _tokens(step, guarded)
    if _hash(tokens) in listed:
        return list(guarded)
    return [path for path in guarded if tokens[path] in listed]


def _tokens(step: ProjectCommit, guarded: NewVersions) -> dict[str, str]:
    deltas = [Delta(step.versions_before(path)[0], guarded[path]) for path in guarded]
    patches = step.trials.patch_hashes(deltas)
    return {
        # A file that has no patch goes by its two versions.
        path: _hash([step.folder + path, patch or list(delta)])
        for path, delta, patch in zip(guarded, deltas, patches, strict=True)
    }


def _hash(value: object) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()[:16]


# MERGED change.reverts:
# Finds what a commit reverts, and how exactly.
#
# A forge's message names a request, and no commit. So a revert is also known by what it
# undoes: by the runs whose events it takes away, or by the files that it puts back.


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


# MERGED change.exception_mode:
# Reads, from a commit, whether an ADR lets its runs close themselves.


def allows_self_close(snapshot: Snapshot, adr_id: str | None) -> bool:
    """Whether the snapshot has this ADR, in exception mode."""
    if adr_id is None:
        return False
    adrs = defaultdict(list)
    for path in snapshot.files_under(_briefs_folder(snapshot)):
        name = document_name(posixpath.basename(path), "ADR-")
        if name:
            adrs[name].append(path)
    found = pick_adr(adrs, adr_id)
    return found is not None and is_exception_adr(snapshot, found)


def is_exception_adr(snapshot: Snapshot, path: str) -> bool:
    """Whether the file at this path is an ADR in exception mode."""
    is_named_so = document_name(posixpath.basename(path), "ADR-")
    if not (is_named_so and path.startswith(_briefs_folder(snapshot))):
        return False
    # An ADR that cannot be read allows nothing.
    with suppress(GzError):
        return adr_mode(path, snapshot.read(path) or b"") == "exception"
    return False


def _briefs_folder(snapshot: Snapshot) -> str:
    return f"{snapshot.project.config.briefs}/".removeprefix("./")


# MERGED change.excuses:
# Changes that need no run: git's merge, an exact revert, a bot's commit, a waiver.


class Excuse(Struct, frozen=True):
    """An exception: it passes, and the audit lists it for the reviewer."""

    commit: str | None
    kind: Literal[
        "revert",
        "exempt-author",
        "waiver",
        "self-closed",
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
