"""How a command tells the reader to commit a file that it wrote."""

import os

from gzhooks.config.layout import Project
from gzhooks.hints import Hint, NextCommand


def commit_file_hint(project: Project, name: str, subject: str, advice: str) -> str:
    """The commit takes that file alone, whatever else is staged."""
    path = os.path.relpath(project.path(name))
    add = NextCommand("git", "add", path)
    commit = NextCommand("git", "commit", "-m", subject, "--", path)
    return f"{Hint(advice, add)} && {commit}"
