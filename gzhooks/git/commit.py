"""Commits some paths and no others, after running the user's hooks on them.

The hooks that can refuse or alter a commit run in a trial, on a scratch index that has
only this commit staged. The commit itself is then built from the ids of its files, by
`git commit-tree`. So it holds just what it was given, whatever else is staged or edited
meanwhile, and costs little in a large repository. `git commit` would take the files
from the disk or the index again, and look at every other file too.

The real index gets the commit's files before `HEAD` moves. So it never falls behind,
wherever the command is killed.

`edit_message` opens the message in the editor that `git commit` would use.
"""

import os
import re
import stat
import subprocess
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import IO, NamedTuple

from gzhooks.errors import GzError
from gzhooks.git.hooks import (
    MESSAGE_HOOKS,
    command_for_hook,
    hook_folder,
    installed_hooks,
    run_in_foreground,
)
from gzhooks.git.index import copy_index, update_index
from gzhooks.git.objects import Commit, edited_tree, is_merging
from gzhooks.git.pinned_config import Environment
from gzhooks.git.repository import Repository
from gzhooks.git.run import as_records, git, git_line, head_commit, path_text
from gzhooks.git.versions import (
    RAW_DIFF,
    Changes,
    Delta,
    Version,
    mode_of,
    parse_raw_diff,
)
from gzhooks.git.working_files import WorkTree
from gzhooks.hints import Hint
from gzhooks.pipeline.events import Actor
from gzhooks.text import file_bytes, listed, typed_text

MERGING = "git is in the middle of a merge, a cherry-pick or a revert."
_EDITOR_VARIABLES = ("GIT_EDITOR", "VISUAL", "EDITOR")


class CommitContents(NamedTuple):
    """The files of a commit, by git's names for them: paths from the top."""

    # As they were when the work tree was read.
    versions: dict[bytes, Version]
    # These go in as they are on disk when the commit is made.
    from_disk: tuple[bytes, ...] = ()
    # A file that the disk gets in this version only after the commit is made.
    unwritten: tuple[bytes, str] | None = None


class HookRefusal(NamedTuple):
    hook: str
    # Empty if the hook wrote to the terminal itself.
    output: str

    @property
    def is_to_message(self) -> bool:
        return self.hook in MESSAGE_HOOKS

    @property
    def summary(self) -> str:
        return f"git's {self.hook} hook refuses the commit"


class Accepted(NamedTuple):
    """The message and the extra files of a commit that the hooks have passed."""

    # The message as they left it.
    message: str
    # The other files that they staged, which the commit gets too.
    added: dict[bytes, Version]


class MadeCommit(NamedTuple):
    commit: str
    accepted: Accepted


class NewCommit:
    """A commit yet to be made, on the `HEAD` at which the work tree was read."""

    def __init__(
        self,
        repository: Repository,
        tree: WorkTree,
        contents: CommitContents,
        author: Actor,
    ) -> None:
        self._repository, self._tree, self._author = repository, tree, author
        self._where, self._objects = repository.where, repository.objects
        self._contents, self._parent = contents, tree.head
        self._chosen = {*contents.versions, *contents.from_disk}
        if contents.unwritten:
            self._chosen.add(contents.unwritten[0])
        # Some hooks ignore their argument, and read this file by its name.
        self._message_file = Path(self._where.git_folder, "COMMIT_EDITMSG")

    @property
    def paths_from_disk(self) -> list[str]:
        """The files that go in as they are on disk, from the project's root."""
        return list(map(self._where.path_of, self._contents.from_disk))

    # The trial

    def try_content(self) -> tuple[HookRefusal | None, dict[bytes, Version]]:
        """Run the pre-commit hook. Gives its refusal, and the other files it staged.

        It may also change files, as formatters do. To stage another version of one of
        the commit's files counts as refusing, since nobody was shown that version.
        """
        with hook_folder(self._where) as scratch:
            index = self._trial_index(scratch)
            refusal = self._run_hook("pre-commit", index)
            staged = self._staged(index)
        altered = []
        for name, version in self._contents.versions.items():
            in_index = staged[name].after if name in staged else self._in_parent(name)
            if in_index != version:
                altered.append(path_text(name))
        if altered and refusal is None:
            text = f"It stages other content than the work tree has: {listed(altered)}"
            refusal = HookRefusal("pre-commit", text)
        added = staged.keys() - self._chosen
        return refusal, {name: staged[name].after for name in sorted(added)}

    def try_message(self, message: str, hooks: Collection[str]) -> HookRefusal | str:
        """Run these hooks on the message. Gives it as they left it, or a refusal."""
        path = str(self._message_file)
        self._message_file.write_bytes(os.fsencode(f"{message}\n"))
        arguments = {"prepare-commit-msg": [path, "message"], "commit-msg": [path]}
        with hook_folder(self._where) as scratch:
            index = self._trial_index(scratch)
            for hook in filter(hooks.__contains__, MESSAGE_HOOKS):
                refusal = self._run_hook(hook, index, *arguments[hook])
                if refusal:
                    return refusal
        edited = os.fsdecode(self._message_file.read_bytes())
        return edited if edited.strip() else HookRefusal(hook, "It leaves no message.")

    def pretend(self) -> tuple[Commit, Changes]:
        """The commit as it would be, which `objects` can read, and what it changes."""
        objects = self._objects
        versions = self._versions(
            lambda name: objects.pretend("blob", self._read(name))
        )
        changes = {
            path_text(name): Delta(self._in_parent(name), version)
            for name, version in versions.items()
            if version != self._in_parent(name)
        }
        tree = edited_tree(objects, objects.tree_of(self._parent), versions)
        author = tuple(filter(None, (self._author.name, self._author.email)))
        parents = (self._parent,) if self._parent else ()
        return Commit(tree, parents, author=author), changes

    def _trial_index(self, scratch: str) -> Environment:
        """A scratch index in which this commit is staged, and nothing else."""
        index = copy_index(self._where.index_file, scratch)
        staged = self._staged(index)
        unstaged = {name: staged[name].before for name in staged.keys() - self._chosen}
        self._stage(self._contents.versions | unstaged, self._contents.from_disk, index)
        return index

    def _staged(self, index: Environment) -> dict[bytes, Delta]:
        """How this index differs from the commit's parent."""
        base = self._parent or self._objects.empty_tree
        compare = ("diff-index", "--cached", *RAW_DIFF, base, "--")
        return parse_raw_diff(git(self._where.top, *compare, env=index))

    def _run_hook(
        self, hook: str, index: Environment, *arguments: str
    ) -> HookRefusal | None:
        # `git commit` gives its hooks these.
        env = index | {"GIT_EDITOR": ":"}
        if self._author.name:
            env["GIT_AUTHOR_NAME"] = self._author.name
        if self._author.email:
            env["GIT_AUTHOR_EMAIL"] = self._author.email
        other_work = [
            os.fsdecode(entry.name)
            for entry in self._tree.dirty.values()
            if (entry.in_head or entry.staged) and entry.name not in self._chosen
        ]
        command = command_for_hook(self._where, hook, *arguments)
        done = run_in_foreground(self._where.top, command, env, other_work)
        return HookRefusal(hook, done.stdout) if done.returncode else None

    # The real commit

    def make(self, ask_hooks: Callable[[], Accepted], hint: Hint) -> MadeCommit | None:
        """Make the commit, as the hooks accept it. None if there is nothing to commit.

        `ask_hooks` is called only if there is. `hint` goes with git's refusal. The
        caller then calls `run_post_commit`.
        """
        if is_merging(self._objects):
            raise GzError("COMMIT_FAILED", MERGING, hint)
        versions = self._versions(self._store)
        if all(version == self._in_parent(name) for name, version in versions.items()):
            self._stage_for_real({})
            return None
        accepted = ask_hooks()
        before = self._objects.tree_of(self._parent)
        tree = edited_tree(self._objects, before, versions | accepted.added, store=True)
        message = _tidied(accepted.message)
        commit = self._commit_tree(tree, message, hint)
        self._move_head(commit, message, accepted.added, hint)
        return MadeCommit(commit, accepted)

    def run_post_commit(self) -> None:
        """Do what `git commit` does once `HEAD` has moved."""
        top = self._where.top
        if "post-commit" in installed_hooks(self._repository):
            self._run_hook("post-commit", {"GIT_INDEX_FILE": self._where.index_file})
        if self._objects.resolve("MERGE_AUTOSTASH"):
            # `git merge --squash --autostash` put work aside until this commit. The
            # first command makes it an ordinary stash, where it stays on a conflict.
            git(top, "merge", "--quit")
            run_in_foreground(top, ["stash", "pop", "--quiet"], {})

    def _commit_tree(self, tree: str, message: str, hint: Hint) -> str:
        """Write the commit, signed if the user's settings say so. Gives its id."""
        self._message_file.write_bytes(os.fsencode(message))
        command = ["commit-tree", tree, "-F", str(self._message_file)]
        if self._parent:
            command += ["-p", self._parent]
        if self._repository.is_set("commit.gpgsign", default=False):
            command.append("--gpg-sign")
        with tempfile.TemporaryFile() as answer:
            self._run_or_raise(command, hint, answer)
            answer.seek(0)
            return answer.read().decode().strip()

    def _move_head(
        self, commit: str, message: str, added: dict[bytes, Version], hint: Hint
    ) -> None:
        """Stage the commit and move `HEAD` to it, unless `HEAD` has moved meanwhile."""
        # The signing program may have waited for a passphrase.
        now, branch = self._repository.head(), self._tree.branch
        is_detached = now.branch is None or now.is_rebasing
        is_same_branch = now.branch == branch if branch else is_detached
        if now.commit != self._parent or not is_same_branch:
            message = "HEAD has moved meanwhile, so nothing is committed."
            raise GzError("COMMIT_FAILED", message, hint)
        action = "commit" if self._parent else "commit (initial)"
        reason = f"{action}: {message.splitlines()[0]}"
        move = ["update-ref", "-m", reason, "HEAD", commit, self._parent or ""]
        try:
            self._stage_for_real(added)
            self._run_or_raise(move, hint)
        except BaseException:
            # The index must not keep a version that neither HEAD nor the disk has.
            unwritten = self._contents.unwritten
            if unwritten and head_commit(self._where.top) != commit:
                update_index(self._where, {}, [unwritten[0]], None)
            raise
        # As `git commit` does, drop the message that a squash or a conflict proposed.
        for name in ("SQUASH_MSG", "MERGE_MSG"):
            Path(self._where.git_folder, name).unlink(missing_ok=True)

    def _run_or_raise(
        self, command: list[str], hint: Hint, answer: IO[bytes] | None = None
    ) -> None:
        done = run_in_foreground(self._where.top, command, {}, answer=answer)
        if done.returncode:
            said = f":\n{done.stdout}" if done.stdout else "."
            raise GzError("COMMIT_FAILED", f"git did not commit{said}", hint)

    def _stage_for_real(self, added: dict[bytes, Version]) -> None:
        """Stage the commit. A file is taken from the disk if it can be.

        The index then has its `stat`, or git's plumbing would take it for changed.
        """
        versions, from_disk, unwritten = self._contents
        flagged = self._tree.listing.flagged
        on_disk = {name for name in versions if versions[name] and name not in flagged}
        by_id = {name: versions[name] for name in versions.keys() - on_disk} | added
        if unwritten:
            by_id.update([unwritten])
        self._stage(by_id, [*on_disk, *from_disk], None)

    # Shared by the trial and the real commit

    def _stage(
        self,
        versions: dict[bytes, Version],
        from_disk: Collection[bytes],
        index: Environment | None,
    ) -> None:
        update_index(self._where, versions, from_disk, index)
        # Staging a file by its id clears its flags.
        for flag, names in self._tree.listing.hidden.items():
            restaged = as_records([name for name in names if versions.get(name)])
            if restaged:
                update = ("update-index", f"--{flag}", "-z", "--stdin")
                git(self._where.top, *update, stdin=restaged, env=index)

    def _versions(self, blob_for: Callable[[bytes], str]) -> dict[bytes, Version]:
        """Every file of the commit. `blob_for` gives the id of one that is on disk."""
        versions, from_disk, unwritten = self._contents
        versions = dict(versions)
        if unwritten:
            versions.update([unwritten])
        for name in from_disk:
            mode = self.mode_on_disk(name)
            versions[name] = mode and f"{mode} {blob_for(name)}"
        return versions

    def mode_on_disk(self, name: bytes) -> str | None:
        """The mode that `git add` would give this file. None if it is not there."""
        if not os.path.lexists(self._path(name)):
            return None
        mode = os.lstat(self._path(name)).st_mode
        if stat.S_ISLNK(mode):
            return "120000"
        if not self._repository.is_set("core.filemode", default=True):
            return mode_of(self._in_parent(name)) or "100644"
        return "100755" if mode & stat.S_IXUSR else "100644"

    def _in_parent(self, name: bytes) -> Version:
        objects = self._objects
        return objects.version(objects.tree_of(self._parent), path_text(name))

    def _store(self, name: bytes) -> str:
        if os.path.islink(self._path(name)):
            return self._repository.store_blob(self._read(name))
        return self._objects.store_file(name)

    def _read(self, name: bytes) -> bytes:
        path = self._path(name)
        return os.readlink(bytes(path)) if os.path.islink(path) else path.read_bytes()

    def _path(self, name: bytes) -> Path:
        return Path(self._where.top, os.fsdecode(name))


# The message


def has_chosen_editor(settings: dict[str, str]) -> bool:
    """True if the user has named an editor, so that git would not fall back on vi."""
    return "core.editor" in settings or any(map(os.environ.get, _EDITOR_VARIABLES))


def edit_message(root: str, message: str) -> str:
    """Open a commit message in git's editor, and return it as it is saved."""
    with tempfile.TemporaryDirectory() as folder:
        # Editors know this name, and treat the file as a commit message.
        path = Path(folder, "COMMIT_EDITMSG")
        path.write_bytes(file_bytes(f"{message}\n", like=b""))
        run_editor(root, str(path))
        return typed_text(path.read_bytes()).strip()


def run_editor(root: str, path: str) -> None:
    """Open a file in git's editor, and wait for that. Raises if it fails."""
    editor = git_line(root, "var", "GIT_EDITOR") or "vi"
    # As in git, the editor is a shell command that may have options of its own.
    done = subprocess.run(["sh", "-c", f'{editor} "$@"', editor, path], cwd=root)
    if done.returncode:
        said = f"The editor exited with {done.returncode}, so nothing has changed."
        raise GzError("EDITOR_FAILED", said, "Check git's core.editor.")


def _tidied(message: str) -> str:
    """The message as `git commit --cleanup=whitespace` leaves it."""
    lines = [line.rstrip(" \t\r") for line in message.split("\n")]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n") + "\n"
