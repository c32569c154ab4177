"""The repository that holds a project, as one command uses it."""

import hashlib
import os
import re
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from typing import Self

from gzhooks import disk
from gzhooks.errors import GzError
from gzhooks.git.branches import BranchIds, Head, find_head, list_settings
from gzhooks.git.kept import KeptFiles
from gzhooks.git.objects import Objects, open_objects
from gzhooks.git.pinned import Environment
from gzhooks.git.run import git_folder
from gzhooks.git.scratch import scratch_store
from gzhooks.git.trials import Trials
from gzhooks.git.trunks import TRUNK_SETTING, Trunk, find_trunks
from gzhooks.git.versions import Changes
from gzhooks.git.whereabouts import Whereabouts, find_whereabouts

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
        return self.settings[key].lower() not in ("", "0", "false", "no", "off")

    @cached_property
    def where(self) -> Whereabouts:
        return find_whereabouts(self.root)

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
        """The variables that send new objects to a place where they can be written."""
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
    def kept(self) -> KeptFiles:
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
            setting = self.settings.get(TRUNK_SETTING)
            self._trunks_by_head[head] = find_trunks(self.where.top, setting)
        return self._trunks_by_head[head]

    def tree_at(self, commit: str | None) -> str | None:
        """The project's own tree in a commit."""
        return self.objects.lookup(self.objects.tree_of(commit), self.where.folder)

    def read_at(self, commit: str | None, path: str) -> bytes | None:
        """The content of one of the project's files in a commit, if it is there."""
        blob = self.objects.lookup(self.tree_at(commit), path)
        return self.objects.blob(blob) if blob else None

    def between(self, old: str | None, new: str | None) -> Changes:
        """How the project's files differ between two commits."""
        return self.objects.changes(self.tree_at(old), self.tree_at(new))


def create_clone_secret(where: Whereabouts) -> None:
    """Write the random part of `Repository.clone_id`, unless it is there."""
    path = os.path.join(where.common_folder, _CLONE_SECRET)
    if not os.path.exists(path):
        # Where the folder is read-only, its path must do alone.
        with suppress(OSError):
            disk.replace(path, os.urandom(16).hex().encode(), durable=False)
