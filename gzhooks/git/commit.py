"""Commits some paths and no others, through the user's own git hooks."""

import os
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import NamedTuple

from gzhooks.errors import GzError
from gzhooks.git.objects import Objects
from gzhooks.git.pinned import Environment
from gzhooks.git.run import as_records, git, run_as_the_user, with_setting
from gzhooks.git.scratch import scratch_index
from gzhooks.git.skipping import skipping
from gzhooks.git.versions import RAW_DIFF, Version, index_entry, parse_raw_diff
from gzhooks.git.whereabouts import Whereabouts
from gzhooks.git.worktree import Hidden
from gzhooks.hints import Hint

_UPDATE_INDEX = ("update-index", "--add", "--remove", "--replace")


class CommitContents(NamedTuple):
    """Paths are from the top of the repository, as git spells them."""

    versions: dict[bytes, Version]
    # These go in as they are on disk.
    from_disk: list[bytes]
    # Staging clears these flags, so they are set again.
    hidden: Hidden
    # A file that the commit alone has in this version: not the disk, nor the real
    # staging area.
    unwritten: tuple[bytes, str] | None = None


class Cleared(NamedTuple):
    """A commit's message, and the hooks that have passed that commit already."""

    message: str
    hooks: tuple[str, ...]


class NewCommit:
    def __init__(
        self, where: Whereabouts, objects: Objects, contents: CommitContents
    ) -> None:
        self._where, self._objects, self._contents = where, objects, contents
        self._parent = objects.resolve("HEAD")
        self._base = self._parent or objects.empty_tree
        self._chosen = {*contents.versions, *contents.from_disk}

    @cached_property
    def identity(self) -> Hashable:
        """The same for the same work, even once the ledger has grown."""
        versions = frozenset(self._contents.versions.items())
        return self._parent, versions, frozenset(self._chosen)

    def stage(self, env: Environment | None = None) -> None:
        top = self._where.top
        versions, from_disk, hidden, _ = self._contents
        files = [os.fsdecode(b"./" + name) for name in from_disk]
        entries = self._entries(versions)
        git(top, *_UPDATE_INDEX, *files, "-z", "--index-info", stdin=entries, env=env)
        for flag, names in hidden.items():
            cleared = as_records([name for name in names if versions.get(name)])
            if cleared:
                update = ("update-index", f"--{flag}", "-z", "--stdin")
                git(top, *update, stdin=cleared, env=env)

    @contextmanager
    def rehearsed(self) -> Iterator[Environment]:
        """The environment in which git sees this commit staged, though nothing is."""
        with scratch_index(self._where.index_file) as env:
            self.stage(env)
            self._unstage(self._others(self._staged(env)), env)
            yield env

    def make(self, message: Callable[[], Cleared], hint: Hint) -> bool:
        """Whether there was anything to commit. `hint` goes with git's refusal.

        `message` is called only if there is, since choosing one may run hooks.
        Not `git commit --only`, which would take the files from the disk again.
        """
        self.stage()
        staged = self._staged({})
        unwritten = self._contents.unwritten
        if self._chosen.isdisjoint(staged) and not unwritten:
            return False
        require_no_merge(self._objects, hint)
        others, cleared = self._others(staged), message()
        with ExitStack() as stack:
            env: Environment = {}
            if others or unwritten:
                env = stack.enter_context(scratch_index(self._where.index_file))
                self._unstage(others, env)
            if unwritten:
                # In a sparse checkout, git would otherwise clear that file's flag.
                env |= with_setting("sparse.expectFilesOutsideOfPatterns", "true")
                self._stage_unwritten(*unwritten, env)
            # By their settings, git could find a submodule's move to be no change, or
            # take the subject for a comment.
            options = ("--quiet", "--allow-empty", "--cleanup=whitespace")
            skips = stack.enter_context(skipping(self._where, cleared.hooks))
            command = (*skips, "commit", *options, "-m", cleared.message)
            done = run_as_the_user(self._where.top, *command, env=env)
        if done.returncode:
            said = done.stdout.decode(errors="replace").strip()
            raise GzError("COMMIT_FAILED", f"git did not commit:\n{said}", hint)
        return True

    def others_staged(self, env: Environment) -> list[bytes]:
        """What has been staged there besides this commit's contents."""
        return list(self._others(self._staged(env)))

    def undo(self, made: str) -> None:
        """Move HEAD back from that commit. The files and the staging area stay."""
        move = ("HEAD", self._parent, made) if self._parent else ("-d", "HEAD", made)
        git(self._where.top, "update-ref", "-m", "gzhooks: not as attested", *move)

    def _stage_unwritten(self, name: bytes, version: str, env: Environment) -> None:
        """Hook runners check out what is staged, unless it is flagged like this."""
        path = os.fsdecode(name)
        entry = ("--cacheinfo", ",".join([*version.split(), path]))
        flag = ("--skip-worktree", f"./{path}")
        git(self._where.top, "update-index", "--add", *entry, *flag, env=env)

    def _staged(self, env: Environment) -> dict[bytes, Version]:
        """Each staged path, with its version in HEAD."""
        compare = ("diff-index", "--cached", *RAW_DIFF, self._base, "--")
        deltas = parse_raw_diff(git(self._where.top, *compare, env=env))
        return {name: delta.before for name, delta in deltas.items()}

    def _others(self, staged: dict[bytes, Version]) -> dict[bytes, Version]:
        return {name: staged[name] for name in staged if name not in self._chosen}

    def _unstage(self, in_head: dict[bytes, Version], env: Environment) -> None:
        if in_head:
            update = (*_UPDATE_INDEX, "-z", "--index-info")
            git(self._where.top, *update, stdin=self._entries(in_head), env=env)

    def _entries(self, versions: dict[bytes, Version]) -> bytes:
        # Deletions come first, since a new file may take the place of a folder.
        names = sorted(versions, key=lambda name: (bool(versions[name]), name))
        return b"".join(
            index_entry(name, versions[name], len(self._base)) for name in names
        )


def restage(where: Whereabouts, name: bytes) -> None:
    """Bring the real staging area up to date, after a commit from a scratch one."""
    refresh = ("-q", "--unmerged", "--ignore-missing", "--refresh")
    git(where.top, "update-index", "--add", os.fsdecode(b"./" + name), *refresh)


def require_no_merge(objects: Objects, hint: Hint) -> None:
    """A commit of ours would conclude it, with only some of its files."""
    if any(map(objects.resolve, ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"))):
        message = "git is in the middle of a merge, a cherry-pick or a revert."
        raise GzError("COMMIT_FAILED", message, hint)
