"""MERGED: write this module's docstring."""

import os
import re
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from gzhooks.errors import GzError
from gzhooks.git.run import (
    git,
    git_folder,
    git_line,
    head_and_branch,
    is_ancestor,
    path_text,
    records,
    run_git,
    try_git,
)
from gzhooks.hints import Hint, NextCommand
from gzhooks.text import one_line

# MERGED git.branches:
# Which branch the work tree is on, and which branch that is, whatever its name.
#
# A name does not identify a branch, since it can change or be used again. So a branch
# gets a random id in git's config, which git moves on a rename and drops on a delete.


# Each key with its value, in git's order. A key may come more than once.
GitSettings = list[tuple[str, str]]

_ID_KEY = re.compile(r"branch\.(.+)\.gzhooks-id")
_REBASING = re.compile(r"^\(no branch, rebasing (.+)\)$", re.MULTILINE)


class Head(NamedTuple):
    commit: str | None
    # During a rebase, this is the branch that is being rebased.
    branch: str | None
    is_rebasing: bool = False


def find_head(root: str) -> Head:
    return _with_rebase(root, *head_and_branch(root))


def find_folder_and_head(root: str) -> tuple[str | None, Head]:
    """The worktree's git folder too, from one process if HEAD is on a branch."""
    asked = ("HEAD", "--symbolic-full-name", "HEAD", "--absolute-git-dir", "--")
    output = try_git(root, "rev-parse", *asked)
    if output is None:
        return git_folder(root), find_head(root)
    commit, name, folder = os.fsdecode(output).removesuffix("\n--\n").split("\n", 2)
    if name == "HEAD":
        return folder, _with_rebase(root, commit, None)
    return folder, Head(commit, name.removeprefix("refs/heads/"))


def _with_rebase(root: str, commit: str | None, branch: str | None) -> Head:
    if branch or not commit:
        return Head(commit, branch)
    # No plumbing command tells of a rebase, and git translates this line.
    listing = ("--list", "--no-column", "--points-at=HEAD", "--format=%(refname)")
    output = run_git(root, "branch", *listing, env={"LC_ALL": "C"}).stdout
    rebasing = _REBASING.search(os.fsdecode(output))
    if rebasing is None:
        return Head(commit, None)
    # A branch's name holds no space, so this is "detached HEAD" and a commit.
    if " " in rebasing[1]:
        return Head(commit, None, is_rebasing=True)
    return Head(commit, rebasing[1], is_rebasing=True)


def rebase_origin(root: str) -> str | None:
    """The commit that aborting the rebase returns to, or else one before it."""
    original = git_line(root, "rev-parse", "--verify", "--quiet", "ORIG_HEAD")
    picked = git_line(root, "rev-parse", "--verify", "--quiet", "REBASE_HEAD")
    # A reset or a stash during the rebase writes over ORIG_HEAD.
    if picked and not (original and is_ancestor(root, picked, original)):
        return picked
    return original


def is_held_by_a_branch(root: str, commit: str) -> bool:
    search = ("--count=1", f"--contains={commit}", "refs/heads", "refs/remotes")
    return bool(try_git(root, "for-each-ref", *search))


def branch_names(root: str) -> list[str]:
    output = try_git(root, "for-each-ref", "--format=%(refname)", "refs/heads") or b""
    return [os.fsdecode(ref).removeprefix("refs/heads/") for ref in output.splitlines()]


def list_settings(root: str, *scope: str) -> GitSettings:
    settings = []
    for setting in records(try_git(root, "config", *scope, "--list", "-z") or b""):
        key, has_value, value = setting.partition(b"\n")
        # To git, a key with no value is true.
        settings.append((os.fsdecode(key), path_text(value) if has_value else "true"))
    return settings


class BranchIds:
    """The ids of a repository's branches.

    `git branch --copy` copies an id. The next id of either branch then extends the
    shared one, so each still carries what they shared and nothing that came later.
    Forcing one branch over another leaves both ids on one name, and neither counts.
    """

    def __init__(self, root: str, settings: GitSettings | None = None) -> None:
        """`settings` is for a caller that has asked git for them already."""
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
        carriers = self._carriers(branch_id)
        if name_then in carriers:
            carriers = [name_then]
        if len(carriers) == 1 and len(self._ids[carriers[0]]) == 1:
            return carriers[0]
        return None

    def own_id(self, name: str) -> str | None:
        """The branch's id, if it has just one and no other branch carries that."""
        branch_id = self._only_id(name)
        if branch_id and self._carriers(branch_id) == [name]:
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
        ids = self._ids.get(name, set())
        if len(ids) != 1:
            return ""
        return next(iter(ids))

    def _carriers(self, branch_id: str) -> list[str]:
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


# MERGED git.trunks:
# The branches that work is merged into.


TRUNK_SETTING = "gzhooks.trunk"
_USUAL_NAMES = ("main", "master", "develop")


class Trunk(NamedTuple):
    ref: str
    # The branch's name, without its remote's.
    name: str
    commit: str

    @property
    def is_remote(self) -> bool:
        return self.ref.startswith("refs/remotes/")


def find_trunks(root: str, setting: str | None) -> list[Trunk]:
    """The branch that git's `gzhooks.trunk` names, or else each default branch.

    A branch counts both here and as each remote has it. The newest comes first.
    """
    names = [setting] if setting else [*_USUAL_NAMES, "HEAD"]
    patterns = []
    for name in names:
        patterns += [f"refs/heads/{name}", f"refs/remotes/*/{name}"]
    if setting:
        patterns += [f"refs/remotes/{setting}", setting]
    shape = "--format=%(objectname) %(refname) %(symref)"
    listing = git(root, "for-each-ref", "--sort=-committerdate", shape, "--", *patterns)

    trunks = []
    for line in os.fsdecode(listing).split("\n")[:-1]:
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


def trunk_names(trunks: list[Trunk], setting: str | None) -> set[str]:
    """The names that a trunk has on a remote, even one that lacks it so far."""
    names = {setting} if setting else set(_USUAL_NAMES)
    return names | {trunk.name for trunk in trunks}


def _branch_name(ref: str) -> str:
    if ref.startswith("refs/remotes/"):
        return ref.split("/", 3)[-1]
    return ref.removeprefix("refs/heads/")
