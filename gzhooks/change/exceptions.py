"""The ways in which a guarded change can pass although no human attested it.

What git merged by itself is left out (`changes_to_check`). For the rest, a commit has
an exception (`find_exception`) if it has a waiver, an exempt author, or is a revert.
And an ADR in exception mode lets its runs close themselves (`allows_self_close`).

A forge's revert names a request, and no commit. So a revert is also known by what it
undoes: by the runs whose events it takes away, or by the files that it puts back.

A bound waiver lists a token for each edit: a hash of its path and its patch. So it
survives a clean rebase, and in a squash it covers only the files whose patch is still
that edit's. A commit with many files has one token for all its guarded edits.
"""

import hashlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from gzhooks.change.commits import (
    NewVersions,
    ProjectCommit,
    compare_ledgers,
    intact_events,
)
from gzhooks.change.snapshots import Snapshot
from gzhooks.errors import GzError
from gzhooks.git.objects import Commit, nearest_merge_bases
from gzhooks.git.run import is_ancestor, try_git
from gzhooks.git.trailers import BY_HAND, waived_tokens, waiver_reason
from gzhooks.git.versions import Delta
from gzhooks.pipeline.events import Event, canonical
from gzhooks.pipeline.history import completes
from gzhooks.text import listed, one_line

# Beyond this many files, a bound waiver has one token for them all.
_MOST_TOKENS = 20
# How many of a file's changes are tried, for a revert that names none.
_MOST_TRIED = 20
# The last commit that is undone, and the commit towards which the revert goes back.
_Undone = tuple[Commit, str]


class CommitException(Struct, frozen=True):
    """Something that passes the audit, which lists it for the reviewer."""

    commit: str | None
    kind: Literal[
        "revert",
        "exempt-author",
        "waiver",
        "approved",
        "self-closed",
        "checks-overridden",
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
    """What a commit reverts, and how exactly."""

    reverted: Commit
    # The commit towards which the revert goes back.
    mainline: str
    # The guarded paths at which the commit is not what `git revert` makes.
    differences: set[str]


def changes_to_check(commit: ProjectCommit) -> NewVersions:
    """The commit's guarded changes, less the files that git merged without help."""
    guarded = commit.guarded() if commit.is_judged else {}
    if not guarded or len(commit.parents) != 2:
        return guarded
    # git's merge reads each folder that both sides changed, such as the ledger's.
    if _applies_their_patches(commit, guarded):
        return {}
    differences = commit.trials.differences_from_merge(commit.git_commit)
    if differences is None:
        return guarded
    by_hand = (path for path in guarded if commit.folder + path in differences)
    return {path: guarded[path] for path in by_hand}


def _applies_their_patches(commit: ProjectCommit, guarded: NewVersions) -> bool:
    """Whether a merge does to our side just what theirs did since the merge base."""
    ours, theirs = commit.parents
    forks = nearest_merge_bases(commit.objects, ours, [theirs])
    if len(forks) != 1:
        return False
    fork = commit.snapshot_at(forks[0])
    deltas = []
    for path, merged in guarded.items():
        our_version, their_version = commit.versions_before(path)
        deltas += [Delta(our_version, merged), Delta(fork.version(path), their_version)]
    hashes = commit.trials.patch_hashes(deltas)
    applied, theirs_alone = hashes[::2], hashes[1::2]
    return all(hashes) and applied == theirs_alone


def find_exception(
    commit: ProjectCommit, guarded: NewVersions, revert: Revert | None
) -> CommitException | None:
    """The commit's exception for these changes, if it has one.

    It covers them all, unless it is a bound waiver.
    """
    paths = commit.from_top(guarded)
    reason = waiver_reason(commit.message)
    if reason:
        return CommitException(commit.id, "waiver", reason, paths)
    exempt = {author.lower() for author in commit.project.config.exempt_authors}
    for name in commit.git_commit.author:
        if name.lower() in exempt:
            return CommitException(commit.id, "exempt-author", name, paths)
    if revert and revert.differences.isdisjoint(guarded):
        return CommitException(commit.id, "revert", str(revert.reverted.id), paths)
    waived = commit.from_top(waived_paths(commit, guarded))
    if not waived:
        return None
    return CommitException(commit.id, "waiver", f"{BY_HAND}: {listed(waived)}", waived)


def tokens_for(
    commit: ProjectCommit, guarded: NewVersions, paths: list[str]
) -> list[str]:
    """The tokens that waive these of the commit's guarded changes."""
    tokens = _tokens(commit, guarded) if paths else {}
    if len(paths) > _MOST_TOKENS and len(paths) == len(guarded):
        return [_hash(tokens)]
    return [tokens[path] for path in paths]


def waived_paths(commit: ProjectCommit, guarded: NewVersions) -> list[str]:
    """The paths that the commit's bound waivers cover, if the policy allows any."""
    in_message = waived_tokens(commit.message)
    if not (in_message and commit.project.config.waive_humans):
        return []
    tokens = _tokens(commit, guarded)
    if _hash(tokens) in in_message:
        return list(guarded)
    return [path for path in guarded if tokens[path] in in_message]


def _tokens(commit: ProjectCommit, guarded: NewVersions) -> dict[str, str]:
    deltas = [Delta(commit.versions_before(path)[0], guarded[path]) for path in guarded]
    patches = commit.trials.patch_hashes(deltas)
    return {
        # A file that has no patch goes by its two versions.
        path: _hash([commit.folder + path, patch or list(delta)])
        for path, delta, patch in zip(guarded, deltas, patches, strict=True)
    }


def _hash(value: object) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()[:16]


def find_revert(commit: ProjectCommit) -> Revert | None:
    """Find the commit that this one exactly reverts, or else the closest match."""
    if len(commit.parents) != 1:
        return None
    attempts, differences_from = [], commit.trials.differences_from_revert
    for search in (_named_in_message, _holding_removed_runs, _changing_same_files):
        for reverted, mainline in search(commit):
            paths = differences_from(commit.git_commit, reverted, mainline)
            if paths is None:
                return None
            inside = [path for path in paths if path.startswith(commit.folder)]
            relative = (path.removeprefix(commit.folder) for path in inside)
            differences = set(filter(commit.is_guarded, relative))
            if not differences:
                return Revert(reverted, mainline, differences)
            attempts.append(Revert(reverted, mainline, differences))
    return min(attempts, key=lambda attempt: len(attempt.differences), default=None)


def _named_in_message(commit: ProjectCommit) -> Iterator[_Undone]:
    """The commit that git's own message names, once for each of its parents.

    Only an ancestor counts: the reverse of any other could be any change.
    """
    objects = commit.objects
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


def _holding_removed_runs(commit: ProjectCommit) -> Iterator[_Undone]:
    """The commits that brought in the whole runs which this one takes away."""
    if not commit.removed_lines or not _are_whole_runs(commit.removed_lines):
        return
    files = [path for path in commit.changes if commit.before[0].holds_events(path)]
    missing, last = set(commit.removed_lines), None
    for oid in commit.earlier_changes(files):
        earlier = commit.commit_at(oid)
        added = missing.intersection(earlier.ledger_changes[0].added)
        if added:
            last = last or earlier.git_commit
            missing -= added
        if last and not missing:
            yield from ((last, parent) for parent in earlier.parents[:1])
            return


def _changing_same_files(commit: ProjectCommit) -> Iterator[_Undone]:
    """Recent commits that change the same guarded files, if this says it reverts."""
    guarded = commit.guarded()
    # A commit with new events is a run's work, whatever its title.
    if not guarded or "revert" not in commit.message.lower() or commit.new_lines:
        return
    for oid in commit.earlier_changes([min(guarded)], _MOST_TRIED):
        earlier = commit.commit_at(oid)
        if set(filter(commit.is_guarded, earlier.diffs[0])) == guarded.keys():
            yield from ((earlier.git_commit, each) for each in earlier.parents[:1])


def reverted_runs(commit: ProjectCommit, revert: Revert | None) -> set[bytes]:
    """The ledger lines that the commit takes away, if it exactly reverts whole runs."""
    if revert is None or revert.differences or not commit.removed_lines:
        return set()
    earlier = commit.snapshot_at(revert.mainline)
    later = commit.snapshot_at(str(revert.reverted.id))
    diff = commit.objects.changes(earlier.tree, later.tree)
    added = compare_ledgers(earlier, later, diff).added
    if commit.removed_lines.issubset(added) and _are_whole_runs(commit.removed_lines):
        return commit.removed_lines
    return set()


def _are_whole_runs(lines: set[bytes]) -> bool:
    """Whether each OBPI's events begin with a start and end with a completion."""
    events: dict[str, list[Event]] = defaultdict(list)
    for entry in sorted(intact_events(lines), key=lambda entry: entry.event.revision):
        events[entry.event.id].append(entry.event)
    return all(own[0].begins_run and completes(own[-1]) for own in events.values())


def allows_self_close(snapshot: Snapshot, adr_id: str | None) -> bool:
    """Whether the snapshot has this ADR, in exception mode."""
    # Few commits need an ADR read, and the commit hook has a time budget.
    from gzhooks.briefs.reader import document_name, pick_adr

    if adr_id is None:
        return False
    adrs = defaultdict(list)
    for path in snapshot.files_under(snapshot.project.briefs_folder):
        name = document_name(posixpath.basename(path), "ADR-")
        if name:
            adrs[name].append(path)
    found = pick_adr(adrs, adr_id)
    return found is not None and is_exception_adr(snapshot, found)


def is_exception_adr(snapshot: Snapshot, path: str) -> bool:
    """Whether the file at this path is an ADR in exception mode."""
    from gzhooks.briefs.reader import adr_mode, document_name

    is_adr = document_name(posixpath.basename(path), "ADR-")
    if not (is_adr and path.startswith(snapshot.project.briefs_folder)):
        return False
    try:
        return adr_mode(path, snapshot.read(path) or b"") == "exception"
    except GzError:
        return False  # An ADR that cannot be read allows nothing.
