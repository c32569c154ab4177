"""Lets a person edit a commit message, in the editor that they have chosen for git."""

import os
import subprocess
import tempfile

from gzhooks.errors import GzError
from gzhooks.git.run import git_line

_VARIABLES = ("GIT_EDITOR", "VISUAL", "EDITOR")


def has_chosen_editor(settings: dict[str, str]) -> bool:
    """git falls back on vi, which is no place for someone who never chose it."""
    return "core.editor" in settings or any(map(os.environ.get, _VARIABLES))


def edit_message(root: str, message: str) -> str:
    editor = git_line(root, "var", "GIT_EDITOR") or "vi"
    with tempfile.TemporaryDirectory() as folder:
        # Editors know this name, and treat the file as a commit message.
        path = os.path.join(folder, "COMMIT_EDITMSG")
        with open(path, "w", encoding="utf-8") as file:
            file.write(message + "\n")
        # As in git, the editor is a shell command that may have options of its own.
        done = subprocess.run(["sh", "-c", f'{editor} "$@"', editor, path], cwd=root)
        if done.returncode:
            said = f"The editor exited with {done.returncode}, so nothing has changed."
            raise GzError("EDITOR_FAILED", said, "Check git's core.editor.")
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read().strip()
