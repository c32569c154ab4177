"""The branches that work is merged into."""

import os
from typing import NamedTuple

from gzhooks.errors import GzError
from gzhooks.git.run import git, is_ancestor
from gzhooks.hints import Hint, NextCommand
from gzhooks.text import one_line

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
