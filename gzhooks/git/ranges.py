"""Reads a range of commits, and finds where it left other branches."""

from functools import lru_cache
from typing import NamedTuple

from gzhooks.git.objects import Commit, Objects, history_missing
from gzhooks.git.run import (
    git_lines,
    literal,
    try_git_lines,
)

# Up to so many are read one by one, which is quicker than starting `git rev-list`.
_FEW_COMMITS = 20


class CommitRange(NamedTuple):
    # By id, each after its parents.
    commits: dict[str, Commit]
    # The parents that lie outside the range.
    boundary: tuple[str, ...]
    # The newest of those. A whole history has none, and a branch usually has one.
    merge_bases: tuple[str, ...]


def read_range(objects: Objects, tip: str | None, excluded: list[str]) -> CommitRange:
    """The commits that lead to `tip`, less those that `excluded` reach."""
    if tip is None:
        return CommitRange({}, (), ())
    if tip in excluded:
        return CommitRange({}, (tip,), (tip,))
    few = _short_line(objects, tip, excluded[0]) if len(excluded) == 1 else None
    if few:
        return CommitRange(few, (excluded[0],), (excluded[0],))
    options = ("--parents", "--topo-order", "--reverse")
    revisions = (tip, "--not", *excluded, "--")
    commits = {}
    for line in git_lines(objects.folder, "rev-list", *options, *revisions):
        oid, *parents = line.split()
        commits[oid] = objects.commit(oid)
        # git shows the oldest commit of a shallow clone as having no parents.
        if commits[oid].parents != tuple(parents):
            raise history_missing(f"what came before {oid[:10]}")
    if not commits:
        return CommitRange({}, (tip,), (tip,))
    all_parents = {parent for each in commits.values() for parent in each.parents}
    boundary = newest = sorted(all_parents - commits.keys())
    if len(boundary) > 1:
        independent = ("merge-base", "--independent", *boundary)
        newest = sorted(git_lines(objects.folder, *independent))
    return CommitRange(commits, tuple(boundary), tuple(newest))


def merged_by(span: CommitRange) -> dict[str, str]:
    """For each commit off the tip's own branch, the merge that took it in."""
    own_line = []
    oid = next(reversed(span.commits), None)
    while oid in span.commits:
        own_line.append(oid)
        oid = next(iter(span.commits[oid].parents), None)
    unassigned = span.commits.keys() - own_line
    merges = {}
    for merge in reversed(own_line):
        pending = list(span.commits[merge].parents[1:])
        while pending:
            oid = pending.pop()
            if oid in unassigned:
                unassigned.remove(oid)
                merges[oid] = merge
                pending += span.commits[oid].parents
    return merges


def nearest_merge_bases(objects: Objects, tip: str, others: list[str]) -> list[str]:
    """The newest commits that `tip` shares with any of the others."""
    if tip in others:
        return [tip]
    return list(_merge_base(objects, "--all", tip, *others))


def common_ancestor(objects: Objects, commits: list[str]) -> str | None:
    """The newest commit that all of them reach."""
    if len(set(commits)) == 1:
        return commits[0]
    return next(iter(_merge_base(objects, "--octopus", *sorted(set(commits)))), None)


def commits_that_change(
    objects: Objects, tip: str, paths: list[str], most: int = -1
) -> list[str]:
    """The first-parent commits of `tip` that change any of the paths, newest first."""
    options = ("--first-parent", f"--max-count={most}", tip)
    return git_lines(objects.folder, "rev-list", *options, "--", *map(literal, paths))


def _short_line(objects: Objects, tip: str, base: str) -> dict[str, Commit] | None:
    """The commits from `base` to `tip`, if they are a few and none is a merge."""
    line, oid = {}, tip
    for _ in range(_FEW_COMMITS):
        commit = objects.find_commit(oid)
        if commit is None or len(commit.parents) != 1:
            return None
        line[oid] = commit
        (oid,) = commit.parents
        if oid == base:
            return dict(reversed(line.items()))
    return None


@lru_cache(8)
def _merge_base(objects: Objects, *arguments: str) -> tuple[str, ...]:
    """What `git merge-base` prints. It is cached, as a commit's history is fixed."""
    return tuple(try_git_lines(objects.folder, "merge-base", *arguments))
