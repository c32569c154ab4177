"""The repository that holds a project, as one command uses it.

`Repository` gathers the rest of this package behind one object. Beside it are the refs
that keep a run's files from garbage collection.
"""

import hashlib
import os
import re
from collections.abc import Collection, Iterable
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from typing import Self

from gzhooks import disk
from gzhooks.errors import GzError
from gzhooks.git.branches import (
    BranchIds,
    Head,
    Trunk,
    find_head,
    find_trunks,
)
from gzhooks.git.objects import Objects, open_objects, scratch_store
from gzhooks.git.patches import PatchDisplay, Trials
from gzhooks.git.pinned_config import Environment
from gzhooks.git.run import (
    FALSE_VALUES,
    Batch,
    git_folder,
    git_id,
    git_lines,
    list_settings,
)
from gzhooks.git.versions import SUBMODULE_MODE, Changes, Version, blob_of, mode_of
from gzhooks.git.worktrees import Location, find_location, linked_name, linked_names

_OUR_REFS = "refs/gzhooks/"
_RUN_REFS = f"{_OUR_REFS}runs/"
# In the git folder that all worktrees share.
_CLONE_SECRET = "gzhooks/clone-id"


class Repository:
    """git's settings and folders, and the processes that read its objects.

    Each is asked for once, when it is first needed. Nothing here remembers the work
    tree or where `HEAD` is, since those move while a command runs.
    """

    def __init__(self, root: str) -> None:
        self.root = root
        self._stack = ExitStack()
        self._trunks_by_head: dict[str | None, list[Trunk]] = {}
        # A key may come more than once. In `settings`, the last one counts.
        self.all_settings = list_settings(root)
        self.settings = dict(self.all_settings)
        self.branch_ids = BranchIds(root, self.all_settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()

    def is_set(self, key: str, *, default: bool) -> bool:
        """The value of a setting that is true or false."""
        if key not in self.settings:
            return default
        return self.settings[key].lower() not in FALSE_VALUES

    @cached_property
    def where(self) -> Location:
        return find_location(self.root)

    @cached_property
    def git_folder(self) -> str | None:
        """This worktree's git folder, or None outside a repository."""
        try:
            return self.where.git_folder
        except GzError:
            return git_folder(self.root)

    @cached_property
    def can_store(self) -> bool:
        """Whether objects can be written, which an agent's sandbox may forbid."""
        return os.access(self.where.store, os.W_OK)

    @cached_property
    def store(self) -> Environment:
        """The variables that send new objects to a scratch store, if one is needed."""
        if self.can_store:
            return {}
        return self._stack.enter_context(scratch_store(self.where.store))

    @cached_property
    def objects(self) -> Objects:
        objects = open_objects(self.where.top, self.store, self.where.hash_name)
        return self._stack.enter_context(objects)

    @cached_property
    def trials(self) -> Trials:
        store = self.store.get("GIT_OBJECT_DIRECTORY", self.where.store)
        return self._stack.enter_context(closing(Trials(self.objects, store)))

    @cached_property
    def kept(self) -> "KeptFiles":
        return self._stack.enter_context(closing(KeptFiles(self.where, self.objects)))

    @cached_property
    def clone_id(self) -> str:
        """A value that no other clone, copy or worktree has. It is never shared."""
        create_clone_secret(self.where)
        secret = disk.read_file(self.where.common_folder, _CLONE_SECRET) or b""
        return hashlib.sha256(secret + os.fsencode(self.where.git_folder)).hexdigest()

    def head(self) -> Head:
        """Where `HEAD` is now. On an ordinary branch, that starts no process."""
        branch = self._branch_in_head_file()
        if branch is None:
            return find_head(self.root)
        return Head(self.objects.resolve("HEAD"), branch)

    def _branch_in_head_file(self) -> str | None:
        if self.git_folder is None:
            return None
        pointer = os.fsdecode(disk.read_file(self.git_folder, "HEAD") or b"")
        # With a reftable, the file names the branch `.invalid`.
        named = re.fullmatch(r"ref: (refs/heads/([^.].*))\n", pointer)
        if named is None:
            return None
        target = disk.read_file(self.where.common_folder, named[1]) or b""
        is_alias = target.startswith(b"ref:")
        return None if is_alias else named[2]

    def trunks(self) -> list[Trunk]:
        """The trunks. They are listed again once `HEAD` has moved, as by a rebase."""
        head = self.objects.resolve("HEAD")
        if head not in self._trunks_by_head:
            self._trunks_by_head[head] = find_trunks(self.where.top, self.settings)
        return self._trunks_by_head[head]

    def tree_at(self, commit: str | None) -> str | None:
        """The project's own tree in a commit."""
        return self.objects.lookup(self.objects.tree_of(commit), self.where.folder)

    def read_at(self, commit: str | None, path: str) -> bytes | None:
        """The content of one of the project's files in a commit, if it is there."""
        return self.objects.read_in(self.tree_at(commit), path)

    def between(self, old: str | None, new: str | None) -> Changes:
        """How the project's files differ between two commits."""
        return self.objects.changes(self.tree_at(old), self.tree_at(new))

    def store_blob(self, data: bytes) -> str:
        """Store these very bytes, with no filter. Gives the blob's id."""
        store = ("hash-object", "-w", "--stdin")
        return git_id(self.where.top, *store, stdin=data, env=self.store)

    def display(self, changes: Changes) -> PatchDisplay:
        return PatchDisplay(self.where, self.objects, changes)


def create_clone_secret(where: Location) -> None:
    """Write the random part of `Repository.clone_id`, unless it is there."""
    path = os.path.join(where.common_folder, _CLONE_SECRET)
    if not os.path.exists(path):
        # Where the folder is read-only, its path must do alone.
        with suppress(OSError):
            disk.replace(path, os.urandom(16).hex().encode(), durable=False)


class KeptFiles:
    """Keeps the files of a verified change from garbage collection, during its run.

    Each active run has one ref, which names a flat tree of its last verified blobs. So
    those can be shown or put back, although no commit has them. An instance has the
    refs of one project in one worktree.
    """

    def __init__(self, where: Location, objects: Objects) -> None:
        self._where, self._objects = where, objects
        self._project_prefix = f"{_RUN_REFS}{_short_hash(where.folder)}/"
        self._worktree_prefix = self._prefix_for(linked_name(where.git_folder))
        self._updater = Batch(where.top, "update-ref", "--stdin", env={})

    def close(self) -> None:
        self._updater.close()

    def keep(self, obpi_id: str, versions: Iterable[Version]) -> None:
        """Keep these versions for the run, instead of any that it had."""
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
        """Delete the refs of the runs that are not active, and of removed worktrees."""
        worktrees = [None, *linked_names(self._where.common_folder)]
        elsewhere = set(map(self._prefix_for, worktrees)) - {self._worktree_prefix}
        self._release_unless_in({*elsewhere, *map(self._ref, active)})

    def release_all(self) -> None:
        """Delete the project's refs, in every worktree."""
        self._release_unless_in(set())

    def _release_unless_in(self, staying: set[str]) -> None:
        """Delete our refs, but for other projects' and those with these prefixes."""
        listing = ("for-each-ref", "--format=%(refname)", _OUR_REFS)
        deletions = []
        for ref in git_lines(self._where.top, *listing):
            is_ours = ref.startswith(self._project_prefix)
            is_other_projects = ref.startswith(_RUN_REFS) and not is_ours
            if not (is_other_projects or ref.startswith(tuple(staying))):
                deletions.append(f"delete {ref}")
        if deletions:
            self._update(deletions)

    def _prefix_for(self, worktree: str | None) -> str:
        return f"{self._project_prefix}{_short_hash(worktree or '')}/"

    def _ref(self, obpi_id: str) -> str:
        return self._worktree_prefix + _short_hash(obpi_id)

    def _update(self, commands: list[str]) -> None:
        """Run these commands of `git update-ref` as one transaction."""
        request = "".join(f"{line}\n" for line in ["start", *commands, "commit"])
        answer = self._updater.ask(os.fsencode(request))
        if [answer.readline(), answer.readline()] != [b"start: ok\n", b"commit: ok\n"]:
            self.close()
            hint = "Check for a stale lock file in git's folder, and its permissions."
            raise GzError("GIT_FAILED", f"git could not update {_OUR_REFS}.", hint)


def _short_hash(name: str) -> str:
    """A part of a ref's name for this name, which may hold what a ref cannot."""
    return hashlib.sha256(name.encode()).hexdigest()[:12]
