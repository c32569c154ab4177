"""Branches: the current one, their ids, the trunks, and which ones a push would send.

A name does not identify a branch, since it can change or be used again. So a branch
gets a random id in git's config, which git moves on a rename and drops on a delete.

A trunk is a branch that work is merged into, such as `main`.
"""

import os
import re
from collections import defaultdict
from contextlib import closing
from functools import cached_property
from typing import NamedTuple

from gzhooks.errors import GzError
from gzhooks.git.run import (
    Batch,
    GitSettings,
    commit_named,
    current_branch,
    git,
    git_folder,
    git_line,
    git_lines,
    head_and_branch,
    is_ancestor,
    is_shallow,
    list_settings,
    ref_named,
    run_git,
    try_git,
    try_git_lines,
)
from gzhooks.hints import Hint, NextCommand
from gzhooks.text import one_line

TRUNK_SETTING = "gzhooks.trunk"
# `gz init` records the trunk here if it has no usual name and is no remote's HEAD.
NOTED_TRUNK = "gzhooks.defaultbranch"
_USUAL_NAMES = ("main", "master", "develop", "trunk")
_ID_KEY = re.compile(r"branch\.(.+)\.gzhooks-id")
_FETCH_KEY = re.compile(r"remote\..+\.fetch")
_REBASING = re.compile(r"^\(no branch, rebasing (.+)\)$", re.MULTILINE)

# None of these options of `git push` changes which branches are pushed.
_PLAIN_OPTIONS = {
    *("-u", "--set-upstream", "-o", "--push-option", "--atomic", "--signed"),
    *("-q", "--quiet", "-v", "--verbose", "--porcelain", "--progress", "--verify"),
    *("--tags", "--no-tags", "--follow-tags", "--no-follow-tags"),
    *("--force-if-includes", "--recurse-submodules", "--no-recurse-submodules"),
}
_FORCING = {"-f", "--force", "--force-with-lease"}
_DELETING = {"-d", "--delete"}
# In the lines for a pre-push hook, these take the place of a commit's id.
_NO_COMMIT = "0"
_UNKNOWN_COMMIT = "unknown"


class Head(NamedTuple):
    commit: str | None
    # During a rebase, this is the branch that is being rebased.
    branch: str | None
    is_rebasing: bool = False


class Trunk(NamedTuple):
    ref: str
    # The branch's name, without its remote's.
    name: str
    commit: str

    @property
    def is_remote(self) -> bool:
        return self.ref.startswith("refs/remotes/")


# The current branch


def find_head(root: str) -> Head:
    return _with_rebase(root, *head_and_branch(root))


def find_folder_and_head(root: str) -> tuple[str | None, Head]:
    """The worktree's git folder and its HEAD, from one process if on a branch."""
    asked = ("HEAD", "--symbolic-full-name", "HEAD", "--absolute-git-dir", "--")
    output = try_git(root, "rev-parse", *asked)
    if output is None:
        return git_folder(root), find_head(root)
    commit, name, folder = os.fsdecode(output).removesuffix("\n--\n").split("\n", 2)
    if name == "HEAD":
        return folder, _with_rebase(root, commit, None)
    return folder, Head(commit, name.removeprefix("refs/heads/"))


def _with_rebase(root: str, commit: str | None, name: str | None) -> Head:
    """HEAD, with the branch that is being rebased if a rebase has detached it."""
    if name or not commit:
        return Head(commit, name)
    # No plumbing command tells of a rebase, and git translates this line.
    listing = ("--list", "--no-column", "--points-at=HEAD", "--format=%(refname)")
    output = run_git(root, "branch", *listing, env={"LC_ALL": "C"}).stdout
    rebasing = _REBASING.search(os.fsdecode(output))
    if rebasing is None:
        return Head(commit, None)
    # A branch's name holds no space, unlike "detached HEAD" and a commit.
    name = None if " " in rebasing[1] else rebasing[1]
    return Head(commit, name, is_rebasing=True)


def rebase_origin(root: str) -> str | None:
    """The commit that aborting the rebase returns to, or else an ancestor of it."""
    original = git_line(root, "rev-parse", "--verify", "--quiet", "ORIG_HEAD")
    picked = git_line(root, "rev-parse", "--verify", "--quiet", "REBASE_HEAD")
    # A reset or a stash during the rebase writes over ORIG_HEAD.
    if picked and not (original and is_ancestor(root, picked, original)):
        return picked
    return original


def is_on_a_branch(root: str, commit: str) -> bool:
    """True if a local or remote branch contains the commit."""
    search = ("--count=1", f"--contains={commit}", "refs/heads", "refs/remotes")
    return bool(try_git(root, "for-each-ref", *search))


def branch_names(root: str) -> list[str]:
    refs = try_git_lines(root, "for-each-ref", "--format=%(refname)", "refs/heads")
    return [ref.removeprefix("refs/heads/") for ref in refs]


def is_only_on_other_commits(top: str, folder: str) -> bool:
    """True if HEAD lacks the folder, but an earlier HEAD or another branch has it."""
    if "\n" in folder:
        return False  # git reads one name from each line.
    asking = Batch(top, "cat-file", "--batch-check=%(objecttype)", env={})

    def has_folder(commit: str) -> bool:
        return asking.ask(os.fsencode(f"{commit}:{folder}\n")).readline() == b"tree\n"

    with closing(asking):
        if has_folder("HEAD"):
            return False
        for listing in (("--walk-reflogs", "HEAD"), ("--no-walk", "--branches")):
            if any(map(has_folder, try_git_lines(top, "rev-list", *listing, "--"))):
                return True
    return False


# Ids


class BranchIds:
    """The ids of a repository's branches.

    `git branch --copy` copies an id. The next id of either branch then extends the
    shared one, so each still has what they shared and nothing that came later.
    Forcing one branch over another leaves both ids on one name, and neither counts.
    """

    def __init__(self, root: str, settings: GitSettings | None = None) -> None:
        """Read the ids from `settings` if they are given, or else from git on use."""
        self._root = root
        self._settings = settings
        self._is_read_only = False

    @cached_property
    def _ids(self) -> dict[str, set[str]]:
        if self._settings is None:
            return _ids_in(list_settings(self._root))
        return _ids_in(self._settings)

    def refresh(self) -> None:
        """Ask git again, if the ids came from settings that the caller read earlier."""
        if self._settings is not None:
            self._ids = _ids_in(list_settings(self._root))

    def name_now(self, branch_id: str, name_then: str) -> str | None:
        """What a branch is called now. None if it is gone, or if that is in doubt."""
        names = self._branches_with(branch_id)
        if name_then in names:
            names = [name_then]
        if len(names) == 1 and len(self._ids[names[0]]) == 1:
            return names[0]
        return None

    def own_id(self, name: str) -> str | None:
        """The branch's id, if it has just one and no other branch shares that."""
        branch_id = self._only_id(name)
        if branch_id and self._branches_with(branch_id) == [name]:
            return branch_id
        return None

    def assign(self, name: str) -> str | None:
        """Give the branch an id of its own. None if git cannot write its config."""
        if self._is_read_only:
            return None
        branch_id = self._only_id(name) + os.urandom(8).hex()
        setting = (f"branch.{name}.gzhooks-id", branch_id)
        if try_git(self._root, "config", "--local", "--replace-all", *setting) is None:
            self._is_read_only = True
            return None
        self._ids[name] = {branch_id}
        return branch_id

    def _only_id(self, name: str) -> str:
        """The branch's id, or an empty one if it has none or several."""
        ids = self._ids.get(name, set())
        return next(iter(ids)) if len(ids) == 1 else ""

    def _branches_with(self, branch_id: str) -> list[str]:
        """The branches that have this id, or one that extends it."""
        return [
            name
            for name, ids in self._ids.items()
            if any(each.startswith(branch_id) for each in ids)
        ]


def _ids_in(settings: GitSettings) -> dict[str, set[str]]:
    ids = defaultdict(set)
    for key, value in settings:
        named = _ID_KEY.fullmatch(key)
        if named:
            ids[named[1]].add(value)
    return dict(ids)


def remove_branch_ids(root: str) -> None:
    """Take our ids out of the repository's config."""
    for name in _ids_in(list_settings(root, "--local")):
        git(root, "config", "--local", "--unset-all", f"branch.{name}.gzhooks-id")


# Trunks


def find_trunks(root: str, settings: dict[str, str]) -> list[Trunk]:
    """The branch that git's `gzhooks.trunk` names, or else each default branch.

    A branch counts both here and as each remote has it. The newest comes first.
    """
    setting = settings.get(TRUNK_SETTING)
    names = [setting] if setting else [*_default_names(settings), "HEAD"]
    patterns = []
    for name in names:
        patterns += [f"refs/heads/{name}", f"refs/remotes/*/{name}"]
    if setting:
        patterns += [f"refs/remotes/{setting}", setting]
    shape = "--format=%(objectname) %(refname) %(symref)"
    listing = ("for-each-ref", "--sort=-committerdate", shape, "--", *patterns)

    trunks = []
    for line in git_lines(root, *listing):
        commit, ref, target = line.split(" ")
        # A pattern also matches the branches below it, such as `develop/idea`.
        if any(f"/{ref}".endswith(f"/{name}") for name in names):
            trunks.append(Trunk(ref, _branch_name(target or ref), commit))
    if setting and not trunks:
        message = f"git's {TRUNK_SETTING} names no branch here: {one_line(setting)}."
        command = NextCommand("git", "config", TRUNK_SETTING, "BRANCH")
        raise GzError("UNKNOWN_COMMIT", message, Hint("Fetch it, or run:", command))
    return trunks


def nearest_trunk(root: str, trunks: list[Trunk], merge_base: str) -> Trunk:
    """The newest of the trunks that hold the commit at which a branch left them."""
    if len({trunk.name for trunk in trunks}) == 1:
        return trunks[0]
    holding = (each for each in trunks if is_ancestor(root, merge_base, each.commit))
    return next(holding, trunks[0])


def trunk_names(trunks: list[Trunk], settings: dict[str, str]) -> set[str]:
    """The names that a trunk has on a remote, even one that lacks it so far."""
    setting = settings.get(TRUNK_SETTING)
    names = [setting] if setting else _default_names(settings)
    return {*names, *(trunk.name for trunk in trunks)}


def possible_trunks(root: str, settings: dict[str, str]) -> list[str]:
    """The branches that could be the trunk, if none is known to be.

    A clone of only some branches or commits may lack the trunk, so it has none.
    """
    if TRUNK_SETTING in settings or find_trunks(root, settings):
        return []
    refspecs = (value for key, value in settings.items() if _FETCH_KEY.fullmatch(key))
    if is_shallow(root) or any("*" not in refspec for refspec in refspecs):
        return []
    published = git_lines(root, "for-each-ref", "--format=%(refname)", "refs/remotes")
    names = list(map(_branch_name, published)) or branch_names(root)
    # Before the first commit, the current branch has no ref.
    candidates = set(names or filter(None, [current_branch(root)]))
    return sorted(candidates - set(_default_names(settings)))


def _default_names(settings: dict[str, str]) -> list[str]:
    noted = settings.get(NOTED_TRUNK)
    return [*_USUAL_NAMES, noted] if noted else list(_USUAL_NAMES)


def _branch_name(ref: str) -> str:
    if ref.startswith("refs/remotes/"):
        return ref.split("/", 3)[-1]
    return ref.removeprefix("refs/heads/")


# Pushes


def foresee_push(
    folder: str, options: tuple[str, ...], operands: tuple[str, ...]
) -> tuple[str, list[str]] | None:
    """The remote of a `git push`, and the lines that git would give its pre-push hook.

    The remote is not asked. None for a push that only git could work out, such as one
    of all branches.
    """
    settings, current = dict(list_settings(folder)), current_branch(folder)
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
        tip = commit_named(folder, source) if source else _NO_COMMIT
        if tip is None or not target:
            return None
        name = target.removeprefix("refs/").removeprefix("heads/")
        before = commit_named(folder, f"refs/remotes/{remote}/{name}")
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
    ref = ref_named(folder, source)
    if settings.get("push.default") in ("upstream", "tracking"):
        return settings.get(f"branch.{ref.removeprefix('refs/heads/')}.merge", ref)
    return ref
