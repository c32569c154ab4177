"""Changes that need no run: git's merge, an exact revert, a bot's commit, a waiver."""

from typing import Literal

from msgspec import Struct

from gzhooks.change.reverts import Revert
from gzhooks.change.steps import NewVersions, ProjectCommit
from gzhooks.change.waivers import waived_paths
from gzhooks.git.ranges import nearest_merge_bases
from gzhooks.git.trailers import BY_HAND, waiver_reason
from gzhooks.git.versions import Delta
from gzhooks.text import listed, one_line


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
