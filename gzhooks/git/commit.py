"""Commits some paths and no others, through the user's own git hooks."""

import os
from contextlib import ExitStack

from gzhooks.errors import GzError
from gzhooks.git.objects import Objects
from gzhooks.git.run import Environment, as_records, git, run_as_the_user
from gzhooks.git.scratch import scratch_index
from gzhooks.git.versions import RAW_DIFF, Version, index_entry, parse_raw_diff
from gzhooks.git.whereabouts import Whereabouts
from gzhooks.git.worktree import Hidden
from gzhooks.hints import Hint

_UPDATE_INDEX = ("update-index", "--add", "--remove", "--replace")


class NewCommit:
    """Paths are from the top of the repository, as git spells them."""

    def __init__(self, where: Whereabouts, objects: Objects) -> None:
        self._where, self._objects = where, objects
        self._base = objects.resolve("HEAD") or objects.empty_tree
        self._chosen: set[bytes] = set()

    def stage(
        self,
        versions: dict[bytes, Version],
        from_disk: list[bytes],
        hidden: Hidden,
    ) -> None:
        """Stage exactly these versions, and some files as they are on disk.

        Staging clears the flags in `hidden`, so they are set again.
        """
        top = self._where.top
        self._chosen |= {*versions, *from_disk}
        files = [os.fsdecode(b"./" + name) for name in from_disk]
        entries = self._entries(versions)
        git(top, *_UPDATE_INDEX, *files, "-z", "--index-info", stdin=entries)
        for flag, names in hidden.items():
            cleared = as_records([name for name in names if versions.get(name)])
            if cleared:
                git(top, "update-index", f"--{flag}", "-z", "--stdin", stdin=cleared)

    def make(self, message: str, hint: Hint) -> bool:
        """Whether there was anything to commit. `hint` goes with git's refusal.

        Not `git commit --only`, which would take the files from the disk again.
        """
        top = self._where.top
        diff = git(top, "diff-index", "--cached", *RAW_DIFF, self._base, "--")
        staged = parse_raw_diff(diff)
        if self._chosen.isdisjoint(staged):
            return False
        require_no_merge(self._objects, hint)
        others = {
            name: delta.before
            for name, delta in staged.items()
            if name not in self._chosen
        }
        with ExitStack() as stack:
            env: Environment = {}
            if others:
                env = stack.enter_context(scratch_index(self._where.index_file))
                entries = self._entries(others)
                git(top, *_UPDATE_INDEX, "-z", "--index-info", stdin=entries, env=env)
            # By their settings, git could find a submodule's move to be no change, or
            # take the subject for a comment.
            options = ("--quiet", "--allow-empty", "--cleanup=whitespace")
            done = run_as_the_user(top, "commit", *options, "-m", message, env=env)
        if done.returncode:
            said = (done.stdout + done.stderr).decode(errors="replace").strip()
            raise GzError("COMMIT_FAILED", f"git did not commit:\n{said}", hint)
        return True

    def _entries(self, versions: dict[bytes, Version]) -> bytes:
        # Deletions come first, since a new file may take the place of a folder.
        names = sorted(versions, key=lambda name: (bool(versions[name]), name))
        return b"".join(
            index_entry(name, versions[name], len(self._base)) for name in names
        )


def require_no_merge(objects: Objects, hint: Hint) -> None:
    """A commit of ours would conclude it, with only some of its files."""
    if any(map(objects.resolve, ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"))):
        message = "git is in the middle of a merge, a cherry-pick or a revert."
        raise GzError("COMMIT_FAILED", message, hint)
