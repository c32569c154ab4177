"""What git would make of some objects: their patch, their merge, or a revert.

Finding out means writing objects, so that is done in a scratch store. The repository
is left as it was, and may be read-only.
"""

import os
from collections.abc import Collection
from contextlib import ExitStack, closing
from functools import cached_property

from gzhooks.git.objects import Commit, Objects, open_objects
from gzhooks.git.patches import PatchHasher, PatchSummary
from gzhooks.git.pinned import Environment
from gzhooks.git.run import git, run_git
from gzhooks.git.versions import Delta

_NOBODY = {
    f"GIT_{role}_{field}": "gzhooks"
    for role in ("AUTHOR", "COMMITTER")
    for field in ("NAME", "EMAIL")
}


class Trials:
    """Nothing is set up until the first question."""

    def __init__(self, objects: Objects, store: str | None = None) -> None:
        """`store` is the folder of the objects, if the caller knows it already."""
        self._objects, self._store = objects, store
        self._stack = ExitStack()

    def close(self) -> None:
        self._stack.close()

    def patch_hashes(self, deltas: list[Delta]) -> list[str | None]:
        return [summary.hash for summary in self.patch_summaries(deltas)]

    def patch_summaries(self, deltas: list[Delta]) -> list[PatchSummary]:
        return self._hasher.summaries(deltas) if deltas else []

    def has_patch(self, delta: Delta, hashes: Collection[str]) -> bool:
        return self._hasher.has_patch(delta, hashes)

    def departures_from_merge(self, merge: Commit) -> set[str] | None:
        """The paths at which a merge is not what git makes of its two parents.

        None before git 2.38, which cannot say.
        """
        ours, theirs = merge.parents
        return self._departures(merge, ours, theirs)

    def departures_from_revert(
        self, commit: Commit, reverted: Commit, mainline: str
    ) -> set[str] | None:
        """The same for a revert, which goes back towards the parent `mainline`."""
        # A revert is a merge whose base is the reverted commit, and git finds a base
        # only through parents.
        ours = self._as_child_of(reverted, commit.parents[0])
        theirs = self._as_child_of(reverted, mainline)
        return self._departures(commit, ours, theirs)

    def _as_child_of(self, parent: Commit, commit: str) -> str:
        tree = self._objects.commit(commit).tree
        options = ("--no-gpg-sign", "-p", str(parent.id), "-m", "revert")
        env = self._scratch.env | _NOBODY
        made = git(self._objects.folder, "commit-tree", *options, tree, env=env)
        return made.decode().strip()

    def _departures(self, commit: Commit, ours: str, theirs: str) -> set[str] | None:
        merge = ("merge-tree", "--write-tree", "--allow-unrelated-histories")
        env = self._without_attributes
        done = run_git(env["GIT_DIR"], *merge, ours, theirs, env=env)
        # With a conflict, git exits with 1 and still gives a tree, with markers in it.
        if done.returncode not in (0, 1) or not done.stdout:
            return None
        merged = done.stdout.split()[0].decode()
        return set(self._scratch.changes(merged, commit.tree))

    @cached_property
    def _without_attributes(self) -> Environment:
        """An attribute such as `merge=union` would make one clone's answer differ."""
        from gzhooks.git.scratch import scratch_repository

        objects = self._objects
        env = self._stack.enter_context(
            scratch_repository(self._git_path("config"), objects.hash_name)
        )
        shallow = {"GIT_SHALLOW_FILE": self._git_path("shallow")}
        attributes = {"GIT_ATTR_SOURCE": objects.empty_tree, "GIT_ATTR_NOSYSTEM": "1"}
        return self._scratch.env | env | shallow | attributes

    @cached_property
    def _scratch(self) -> Objects:
        from gzhooks.git.scratch import scratch_store

        folder = self._objects.folder
        store = self._store or self._git_path("objects")
        env = self._stack.enter_context(scratch_store(store))
        return self._stack.enter_context(open_objects(folder, env))

    def _git_path(self, name: str) -> str:
        folder = self._objects.folder
        answer = git(folder, "rev-parse", "--git-path", name)
        return os.path.abspath(os.path.join(folder, os.fsdecode(answer)[:-1]))

    @cached_property
    def _hasher(self) -> PatchHasher:
        hasher = PatchHasher(self._objects, self._scratch.env)
        return self._stack.enter_context(closing(hasher))
