"""A commit of some paths and no others, which the user's hooks are asked about first.

Not `git commit --only`, which would take the files from the disk again. The versions go
in the index by their ids. If other work is staged, git commits from a scratch copy of
the index without it. The real index gets the commit's files first, so it never falls
behind `HEAD`, wherever the command is killed.

The hooks that can refuse or alter a commit run in a trial, on a scratch index. They are
left out of the real commit, which so holds just what it was given.
"""

import os
from collections.abc import Callable, Collection
from typing import NamedTuple

from gzhooks.errors import GzError
from gzhooks.git.foreground import GitExit, hook_folder, run_in_foreground
from gzhooks.git.hooks import (
    CHECKING_HOOKS,
    MESSAGE_HOOKS,
    command_for_hook,
    installed_hooks,
    options_to_skip,
)
from gzhooks.git.objects import Commit, is_merging
from gzhooks.git.pinned import Environment
from gzhooks.git.repository import Repository
from gzhooks.git.run import as_records, git, path_text
from gzhooks.git.scratch import copy_index
from gzhooks.git.trees import edited_tree
from gzhooks.git.versions import (
    RAW_DIFF,
    Changes,
    Delta,
    Version,
    index_entry,
    parse_raw_diff,
)
from gzhooks.git.worktree import WorkTree
from gzhooks.hints import Hint
from gzhooks.pipeline.events import Actor

_UPDATE_INDEX = ("update-index", "--add", "--remove", "--replace")
MERGING = "git is in the middle of a merge, a cherry-pick or a revert."


class CommitContents(NamedTuple):
    """Paths are from the top of the repository, as git spells them."""

    versions: dict[bytes, Version]
    # These go in as they are on disk.
    from_disk: tuple[bytes, ...] = ()


class Objection(NamedTuple):
    """A hook's refusal."""

    hook: str
    # Empty if the hook wrote to the terminal itself.
    output: str

    @property
    def is_to_message(self) -> bool:
        return self.hook in MESSAGE_HOOKS


class Cleared(NamedTuple):
    """What the hooks have passed."""

    # As they left it.
    message: str
    # The other files that they staged, which the commit gets too.
    added: dict[bytes, Version]


class NewCommit:
    """A commit that is yet to be made, on top of `HEAD`."""

    def __init__(
        self,
        repository: Repository,
        tree: WorkTree,
        contents: CommitContents,
        author: Actor,
    ) -> None:
        self._repository, self._tree, self._author = repository, tree, author
        self._where, self._objects = repository.where, repository.objects
        self.contents = contents
        self.parent = self._objects.resolve("HEAD")
        self._chosen = {*contents.versions, *contents.from_disk}

    def try_content(self) -> tuple[Objection | None, dict[bytes, Version]]:
        """Run the pre-commit hook. Gives its refusal, and the other files it staged.

        It may also change files, as formatters do.
        """
        with hook_folder(self._where) as scratch:
            index = self._rehearse(scratch)
            objection = self._run_hook("pre-commit", index)
            added = self._others(self._read_staged(index))
        return objection, {name: delta.after for name, delta in added.items()}

    def try_message(self, message: str, hooks: Collection[str]) -> Objection | str:
        """Run these hooks on the message. Gives it as they left it, or a refusal."""
        # Some hooks ignore their argument, and read this file by its name.
        path = os.path.join(self._where.git_folder, "COMMIT_EDITMSG")
        with open(path, "w", encoding="utf-8") as file:
            file.write(message + "\n")
        arguments = {"prepare-commit-msg": [path, "message"], "commit-msg": [path]}
        with hook_folder(self._where) as scratch:
            index = self._rehearse(scratch)
            for hook in filter(hooks.__contains__, MESSAGE_HOOKS):
                objection = self._run_hook(hook, index, *arguments[hook])
                if objection:
                    return objection
        with open(path, "rb") as edited:
            return os.fsdecode(edited.read())

    def make(self, clear: Callable[[], Cleared], hint: Hint) -> Cleared | None:
        """Make the commit, as `clear` gives it. None if there is nothing to commit.

        `clear` is called only if there is, since it may run hooks. `hint` goes with
        git's refusal.
        """
        if is_merging(self._objects):
            raise GzError("COMMIT_FAILED", MERGING, hint)
        if self.contents.versions:
            cleared, staged = clear(), self._staged()
            self.stage()
        else:
            self.stage()
            staged = self._read_staged({})
            if self._chosen.isdisjoint(staged):
                return None
            cleared = clear()
        if cleared.added:
            self._update(None, cleared.added)
        others = self._others(staged)
        unstaged = {name: others[name].before for name in others.keys() - cleared.added}
        ended = self._commit(cleared.message, unstaged)
        if ended.has_failed:
            said = f":\n{ended.output}" if ended.output else "."
            raise GzError("COMMIT_FAILED", f"git did not commit{said}", hint)
        return cleared

    def stage(self, index: Environment | None = None) -> None:
        """Put the commit's files in the real index, or in this one."""
        versions = self.contents.versions
        files = [os.fsdecode(b"./" + name) for name in self.contents.from_disk]
        self._update(index, versions, *files)
        # Staging a file clears its flags.
        for flag, names in self._tree.listing.hidden.items():
            cleared = as_records([name for name in names if versions.get(name)])
            if cleared:
                update = ("update-index", f"--{flag}", "-z", "--stdin")
                git(self._where.top, *update, stdin=cleared, env=index)

    def pretend(self) -> tuple[Commit, Changes]:
        """The commit as it would be, which `objects` can read, and what it changes."""
        objects, versions = self._objects, dict(self.contents.versions)
        for name in self.contents.from_disk:
            versions[name] = self._pretend_file(name)
        before = objects.tree_of(self.parent)
        changes = {}
        for name, version in versions.items():
            delta = Delta(objects.version(before, path_text(name)), version)
            if delta.before != delta.after:
                changes[path_text(name)] = delta
        tree = edited_tree(objects, before, versions)
        author = tuple(filter(None, (self._author.name, self._author.email)))
        parents = (self.parent,) if self.parent else ()
        return Commit(tree, parents, author=author), changes

    def is_made(self) -> bool:
        """Whether `HEAD` is this commit, with no file added or changed by a hook."""
        objects, head = self._objects, self._objects.resolve("HEAD")
        if head is None or head == self.parent:
            return False
        tree = objects.tree_of(head)
        versions = dict(self.contents.versions)
        for name in self.contents.from_disk:
            versions[name] = objects.version(tree, path_text(name))
        return tree == edited_tree(objects, objects.tree_of(self.parent), versions)

    def undo(self) -> None:
        """Move `HEAD` back to the parent. The files and the index stay."""
        made = str(self._objects.resolve("HEAD"))
        move = ("HEAD", self.parent, made) if self.parent else ("-d", "HEAD", made)
        git(self._where.top, "update-ref", "-m", "gzhooks: not as attested", *move)

    def _commit(self, message: str, unstaged: dict[bytes, Version]) -> GitExit:
        """Run `git commit`, with the `unstaged` files as `HEAD` has them."""
        installed = installed_hooks(self._repository)
        skipped = installed.intersection(CHECKING_HOOKS)
        with hook_folder(self._where) as scratch:
            index: Environment = {}
            if unstaged:
                index = copy_index(self._where.index_file, scratch)
                self._update(index, unstaged)
            skips = options_to_skip(self._repository, skipped, scratch)
            # By their settings, git could find a submodule's move to be no change, or
            # take the subject for a comment.
            options = ("--quiet", "--allow-empty", "--cleanup=whitespace")
            return run_in_foreground(
                self._where.top,
                *(*skips, "commit", *options, "-m", message),
                env=index,
                other_work=self._other_work() if installed - skipped else [],
            )

    def _rehearse(self, scratch: str) -> Environment:
        """A scratch index in which this commit is staged, and nothing else."""
        others = self._others(self._staged())
        index = copy_index(self._where.index_file, scratch)
        self.stage(index)
        if others:
            self._update(index, {name: others[name].before for name in others})
        return index

    def _run_hook(
        self, hook: str, index: Environment, *arguments: str
    ) -> Objection | None:
        # `git commit` gives its hooks these.
        env = index | {"GIT_EDITOR": ":"}
        if self._author.name:
            env["GIT_AUTHOR_NAME"] = self._author.name
        if self._author.email:
            env["GIT_AUTHOR_EMAIL"] = self._author.email
        ended = run_in_foreground(
            self._where.top,
            *command_for_hook(self._where, hook, *arguments),
            env=env,
            other_work=self._other_work(),
        )
        return Objection(hook, ended.output) if ended.has_failed else None

    def _other_work(self) -> list[bytes]:
        """The changed files that git tracks, and that this commit leaves out."""
        return [
            entry.name
            for entry in self._tree.dirty.values()
            if (entry.in_head or entry.staged) and entry.name not in self._chosen
        ]

    def _staged(self) -> dict[bytes, Delta]:
        """How the real index differs from `HEAD`."""
        tree = self._tree
        if tree.head != self.parent or not tree.is_index_as_read():
            return self._read_staged({})
        entries = [entry for entry in tree.dirty.values() if entry.is_staged]
        return {entry.name: Delta(entry.in_head, entry.staged) for entry in entries}

    def _read_staged(self, index: Environment) -> dict[bytes, Delta]:
        base = self.parent or self._objects.empty_tree
        compare = ("diff-index", "--cached", *RAW_DIFF, base, "--")
        return parse_raw_diff(git(self._where.top, *compare, env=index))

    def _others(self, staged: dict[bytes, Delta]) -> dict[bytes, Delta]:
        return {name: staged[name] for name in staged if name not in self._chosen}

    def _update(
        self, index: Environment | None, versions: dict[bytes, Version], *files: str
    ) -> None:
        # Deletions come first, since a new file may take the place of a folder.
        names = sorted(versions, key=lambda name: (bool(versions[name]), name))
        length = self._objects.id_length
        entries = b"".join(index_entry(name, versions[name], length) for name in names)
        update = (*_UPDATE_INDEX, *files, "-z", "--index-info")
        git(self._where.top, *update, stdin=entries, env=index)

    def _pretend_file(self, name: bytes) -> Version:
        path = os.path.join(os.fsencode(self._where.top), name)
        if os.path.islink(path):
            return f"120000 {self._objects.pretend('blob', os.readlink(path))}"
        if not os.path.exists(path):
            return None
        with open(path, "rb") as file:
            return f"100644 {self._objects.pretend('blob', file.read())}"


def stage_from_disk(repository: Repository, name: bytes) -> None:
    path = os.fsdecode(b"./" + name)
    git(repository.where.top, "update-index", "--add", path)
