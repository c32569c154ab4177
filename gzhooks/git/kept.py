"""Keeps the files of a verified change from git's garbage collection, during its run.

Each active run has one ref, which names a flat tree of its last verified blobs. So
those can be shown or put back, although no commit has them.
"""

import hashlib
import os
from collections.abc import Collection, Iterable

from gzhooks.errors import GzError
from gzhooks.git.batch import Batch
from gzhooks.git.checkouts import linked_name, linked_names
from gzhooks.git.objects import Objects
from gzhooks.git.run import git
from gzhooks.git.versions import SUBMODULE_MODE, Version, blob_of, mode_of
from gzhooks.git.whereabouts import Whereabouts

_OUR_REFS = "refs/gzhooks/"


class KeptFiles:
    """The refs of one project in one worktree."""

    def __init__(self, where: Whereabouts, objects: Objects) -> None:
        self._where, self._objects = where, objects
        self._of_projects = f"{_OUR_REFS}runs/"
        self._of_project = f"{self._of_projects}{_short_hash(where.folder)}/"
        self._of_worktree = self._folder_for(linked_name(where.git_folder))
        self._updater = Batch(where.top, "update-ref", "--stdin", env={})

    def close(self) -> None:
        self._updater.close()

    def keep(self, obpi_id: str, versions: Iterable[Version]) -> None:
        """Keep these for the run, in place of any that it had."""
        blobs = {
            str(blob_of(version))
            for version in versions
            if version and mode_of(version) != SUBMODULE_MODE
        }
        entries = {blob.encode(): f"100644 {blob}" for blob in blobs}
        tree = self._objects.store_tree(entries)
        self._update([f"update {self._ref(obpi_id)} {tree}"])

    def release(self, obpi_id: str) -> None:
        self._update([f"delete {self._ref(obpi_id)}"])

    def release_all_but(self, active: Collection[str]) -> None:
        """Release those of the runs that are not active, and of removed worktrees."""
        worktrees = [None, *linked_names(self._where.common_folder)]
        elsewhere = set(map(self._folder_for, worktrees)) - {self._of_worktree}
        self._release_unless_in({*elsewhere, *map(self._ref, active)})

    def release_all(self) -> None:
        """Release the project's, in every worktree."""
        self._release_unless_in(set())

    def _release_unless_in(self, staying: set[str]) -> None:
        """`staying` has refs, and folders of them. Other projects' refs stay too."""
        listing = git(self._where.top, "for-each-ref", "--format=%(refname)", _OUR_REFS)
        deletions = []
        for ref in os.fsdecode(listing).split():
            is_ours = ref.startswith(self._of_project)
            is_other_projects = ref.startswith(self._of_projects) and not is_ours
            if not (is_other_projects or ref.startswith(tuple(staying))):
                deletions.append(f"delete {ref}")
        if deletions:
            self._update(deletions)

    def _folder_for(self, worktree: str | None) -> str:
        return f"{self._of_project}{_short_hash(worktree or '')}/"

    def _ref(self, obpi_id: str) -> str:
        return self._of_worktree + _short_hash(obpi_id)

    def _update(self, commands: list[str]) -> None:
        request = "".join(f"{line}\n" for line in ["start", *commands, "commit"])
        answer = self._updater.ask(os.fsencode(request))
        if [answer.readline(), answer.readline()] != [b"start: ok\n", b"commit: ok\n"]:
            self.close()
            hint = "Check for a stale lock file in git's folder, and its permissions."
            raise GzError("GIT_FAILED", f"git could not update {_OUR_REFS}.", hint)


def _short_hash(name: str) -> str:
    """A ref's name cannot hold every character that these names can."""
    return hashlib.sha256(name.encode()).hexdigest()[:12]
