"""Where a conversation began, and which project it is in."""

import os

from gzhooks.config.locate import find_root


def began_in(folder: str) -> str:
    """`folder` is where the conversation is now."""
    return os.environ.get("CLAUDE_PROJECT_DIR") or folder


def conversation_root(folder: str) -> str | None:
    """A conversation that has left its project's folder still belongs to it."""
    here = find_root(os.path.realpath(folder))
    return here or find_root(os.path.realpath(began_in(folder)))
