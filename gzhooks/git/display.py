"""The pager and the editor that the user has chosen for git: a patch, a message."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from gzhooks.errors import GzError
from gzhooks.git.index import scratch_index
from gzhooks.git.patches import is_text
from gzhooks.git.repository import Repository
from gzhooks.git.run import git, git_id, git_line, run_at_the_terminal
from gzhooks.git.settings import Environment
from gzhooks.git.versions import Changes, Version, index_entry
from gzhooks.text import file_bytes, file_text, output_text

# No setting may show something else instead of a file's own lines.
_WHOLE = ("--no-ext-diff", "--no-textconv", "--no-relative", "--ignore-submodules=none")
_PLAIN = ("--no-color", "--src-prefix=a/", "--dst-prefix=b/", "--submodule=short")
_EDITOR_VARIABLES = ("GIT_EDITOR", "VISUAL", "EDITOR")


class PatchDisplay:
    """Has git show some edits as a patch: in the user's pager and style, or plainly."""

    def __init__(self, repository: Repository, changes: Changes) -> None:
        """Store both sides as trees. `changes` has paths from the project's root."""
        self._where, self._objects = repository.where, repository.objects
        self._is_all_text = all(
            is_text(self._objects, each) for each in changes.values()
        )
        self._old = self._tree({path: each.before for path, each in changes.items()})
        self._new = self._tree({path: each.after for path, each in changes.items()})

    def page(self, terminal: TextIO, *options: str) -> None:
        with self._empty_work_tree() as (folder, env):
            command = self._command(options)
            run_at_the_terminal(folder, *command, terminal=terminal, env=env)

    def text(self, *options: str) -> bytes:
        """The patch in the form that `git apply` takes, whatever the user's style."""
        with self._empty_work_tree() as (folder, env):
            return git(folder, *self._command((*options, *_PLAIN)), env=env)

    def _command(self, options: tuple[str, ...]) -> list[str]:
        # This overrules the attributes that are kept outside the work tree.
        if self._is_all_text:
            options += ("--text",)
        return ["diff", *_WHOLE, *options, self._old, self._new, "--"]

    @contextmanager
    def _empty_work_tree(self) -> Iterator[tuple[str, Environment]]:
        """A folder and variables with which git sees no `.gitattributes`.

        One of those could call a text file binary, and so hide its lines.
        """
        with tempfile.TemporaryDirectory() as folder:
            variables = {
                "GIT_DIR": self._where.git_folder,
                "GIT_WORK_TREE": folder,
                "GIT_INDEX_FILE": os.path.join(folder, "index"),
            }
            yield folder, self._objects.env | variables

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
            return git_id(top, "write-tree", env=env)


def has_chosen_editor(settings: dict[str, str]) -> bool:
    """True if the user has named an editor, so that git would not fall back on vi."""
    return "core.editor" in settings or any(map(os.environ.get, _EDITOR_VARIABLES))


def edit_message(root: str, message: str) -> str:
    """Open a commit message in git's editor, and return it as it is saved."""
    editor = git_line(root, "var", "GIT_EDITOR") or "vi"
    with tempfile.TemporaryDirectory() as folder:
        # Editors know this name, and treat the file as a commit message.
        path = Path(folder, "COMMIT_EDITMSG")
        path.write_bytes(file_bytes(f"{message}\n", like=b""))
        # As in git, the editor is a shell command that may have options of its own.
        done = subprocess.run(["sh", "-c", f'{editor} "$@"', editor, path], cwd=root)
        if done.returncode:
            said = f"The editor exited with {done.returncode}, so nothing has changed."
            raise GzError("EDITOR_FAILED", said, "Check git's core.editor.")
        edited = file_text(path.read_bytes(), any_bytes=True).strip()
    # The message is kept as UTF-8, so any other byte is spelled out.
    return output_text(file_bytes(edited, like=b""))
