"""Has git show some edits as a patch: in the user's pager and style, or plainly."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from gzhooks.git.patches import is_text
from gzhooks.git.pinned import Environment
from gzhooks.git.repository import Repository
from gzhooks.git.run import git, run_at_the_terminal
from gzhooks.git.scratch import scratch_index
from gzhooks.git.versions import Changes, Version, index_entry

# No setting may put something else in the place of a file's own lines.
_WHOLE = ("--no-ext-diff", "--no-textconv", "--no-relative", "--ignore-submodules=none")
_PLAIN = ("--no-color", "--src-prefix=a/", "--dst-prefix=b/", "--submodule=short")


class PatchDisplay:
    def __init__(self, repository: Repository, changes: Changes) -> None:
        """`changes` has paths from the project's root; the patch, from the top."""
        self._where, self._objects = repository.where, repository.objects
        self._is_all_text = all(
            is_text(self._objects, each) for each in changes.values()
        )
        self._old = self._tree({path: each.before for path, each in changes.items()})
        self._new = self._tree({path: each.after for path, each in changes.items()})

    def page(self, terminal: TextIO, *options: str) -> None:
        with self._bare_checkout() as (folder, env):
            command = self._command(options)
            run_at_the_terminal(folder, *command, terminal=terminal, env=env)

    def text(self, *options: str) -> bytes:
        """The patch in the form that `git apply` takes, whatever the user's style."""
        with self._bare_checkout() as (folder, env):
            return git(folder, *self._command((*options, *_PLAIN)), env=env)

    def _command(self, options: tuple[str, ...]) -> list[str]:
        # This overrules the attributes that are kept outside the work tree.
        if self._is_all_text:
            options += ("--text",)
        return ["diff", *_WHOLE, *options, self._old, self._new, "--"]

    @contextmanager
    def _bare_checkout(self) -> Iterator[tuple[str, Environment]]:
        """An empty work tree has no `.gitattributes` that could call text binary."""
        with tempfile.TemporaryDirectory() as folder:
            places = {
                "GIT_DIR": self._where.git_folder,
                "GIT_WORK_TREE": folder,
                "GIT_INDEX_FILE": os.path.join(folder, "index"),
            }
            yield folder, self._objects.env | places

    def _tree(self, versions: dict[str, Version]) -> str:
        entries = b"".join(
            index_entry(self._where.prefix + path.encode(), version, 0)
            for path, version in versions.items()
            if version
        )
        top = self._where.top
        with scratch_index(None) as index:
            env = index | self._objects.env
            git(top, "update-index", "-z", "--index-info", stdin=entries, env=env)
            return git(top, "write-tree", env=env).decode().strip()
