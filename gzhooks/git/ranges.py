"""MERGED: write this module's docstring."""

from functools import lru_cache
from typing import NamedTuple

from gzhooks.git.identity import git_settings
from gzhooks.git.objects import Commit, Objects, history_missing
from gzhooks.git.run import branch, git, git_line, literal, try_git

# MERGED git.ranges:
# A range of commits, and what it starts from.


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
    listing = git(objects.folder, "rev-list", *options, tip, "--not", *excluded, "--")
    commits = {}
    for line in listing.decode().splitlines():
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
        independent = git(objects.folder, "merge-base", "--independent", *boundary)
        newest = sorted(independent.decode().split())
    return CommitRange(commits, tuple(boundary), tuple(newest))


def _short_line(objects: Objects, tip: str, base: str) -> dict[str, Commit] | None:
    """The commits from `base` to `tip`, if they are a few and none is a merge.

    Most branches are like that, and reading them takes no other process.
    """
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


@lru_cache(8)
def _merge_base(objects: Objects, *arguments: str) -> tuple[str, ...]:
    """A command asks the same at each step, and the history of a commit is fixed."""
    found = try_git(objects.folder, "merge-base", *arguments)
    return tuple((found or b"").decode().split())


def commits_that_change(
    objects: Objects, tip: str, paths: list[str], most: int = -1
) -> list[str]:
    """Those on the tip's own branch that change any of these paths, newest first."""
    options = ("--first-parent", f"--max-count={most}", tip)
    listing = git(objects.folder, "rev-list", *options, "--", *map(literal, paths))
    return listing.decode().split()


# MERGED git.refspecs:
# Works out what a `git push` would send, without asking the remote.


# None of these changes which branches are pushed.
_PLAIN_OPTIONS = {
    *("-u", "--set-upstream", "-o", "--push-option", "--atomic", "--signed"),
    *("-q", "--quiet", "-v", "--verbose", "--porcelain", "--progress", "--verify"),
    *("--tags", "--no-tags", "--follow-tags", "--no-follow-tags"),
    *("--force-if-includes", "--recurse-submodules", "--no-recurse-submodules"),
}
_FORCING = {"-f", "--force", "--force-with-lease"}
_DELETING = {"-d", "--delete"}
_NO_COMMIT = "0"
_UNKNOWN_COMMIT = "unknown"


def foresee_push(
    folder: str, options: tuple[str, ...], operands: tuple[str, ...]
) -> tuple[str, list[str]] | None:
    """The remote, and the lines that git would give its pre-push hook.

    None for a push that only git could work out, such as one of all branches.
    """
    settings, current = git_settings(folder), branch(folder)
    remote, *refspecs = operands or [_default_remote(settings, current)]
    if not _PLAIN_OPTIONS.union(_FORCING, _DELETING).issuperset(options):
        return None
    if f"remote.{remote}.push" in settings or f"remote.{remote}.mirror" in settings:
        return None
    if not refspecs and settings.get("push.default") == "matching":
        return None
    if not refspecs and "--tags" not in options:
        refspecs = ["HEAD"]
    if _DELETING.intersection(options):
        refspecs = [f":{name}" for name in refspecs]

    lines = []
    for refspec in refspecs:
        source, _, target = refspec.removeprefix("+").partition(":")
        target = target or _default_target(folder, source, settings)
        tip = _commit(folder, source) if source else _NO_COMMIT
        if tip is None or not target:
            return None
        name = target.removeprefix("refs/").removeprefix("heads/")
        before = _commit(folder, f"refs/remotes/{remote}/{name}")
        if before is None:
            # A branch that was never fetched may still be there, for force to replace.
            is_forced = _FORCING.intersection(options) or refspec.startswith(("+", ":"))
            before = _UNKNOWN_COMMIT if is_forced else _NO_COMMIT
        ref = target if target.startswith("refs/") else f"refs/heads/{name}"
        lines.append(f"{ref} {tip} {ref} {before}\n")
    return remote, lines


def _default_remote(settings: dict[str, str], current: str | None) -> str:
    own = f"branch.{current}"
    keys = (f"{own}.pushremote", "remote.pushdefault", f"{own}.remote")
    return next(filter(None, map(settings.get, keys)), "origin")


def _default_target(folder: str, source: str, settings: dict[str, str]) -> str:
    """The ref that a source goes to when its refspec names none."""
    full_name = ("rev-parse", "--verify", "--quiet", "--symbolic-full-name")
    ref = git_line(folder, *full_name, "--end-of-options", source) or ""
    if settings.get("push.default") in ("upstream", "tracking"):
        return settings.get(f"branch.{ref.removeprefix('refs/heads/')}.merge", ref)
    return ref


def _commit(folder: str, name: str) -> str | None:
    verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
    return git_line(folder, *verify, f"{name}^{{commit}}")
