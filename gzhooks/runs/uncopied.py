"""Tells the user when an event is recorded, but its spare copy could not be kept."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from gzhooks.errors import Tell
from gzhooks.state.conversations import is_news
from gzhooks.text import one_line

_MAY_NOT_WRITE = (errno.EROFS, errno.EACCES, errno.EPERM)


class CopyWarnings:
    """One command's warnings. `conversation` is the agent's, if it is known."""

    def __init__(self, root: str, folder: str, conversation: str | None) -> None:
        self._root = root
        self._folder = folder
        self._conversation = conversation
        self._has_noted_read_only = False

    @contextmanager
    def on_failure(self, tell: Tell) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in _MAY_NOT_WRITE:
                tell(
                    f"The event is recorded, but its spare copy is not ({error}). "
                    "Commit the ledger soon."
                )
            elif self._is_first_refusal():
                tell(
                    "Note: events go in the ledger as usual, but get no spare copy, "
                    "since git's folder is read-only here. Until they are committed, "
                    "`git reset --hard` would lose them. To keep copies, the user can "
                    f"let the sandbox write in {one_line(self._folder)}"
                )

    def _is_first_refusal(self) -> bool:
        """An agent's sandbox refuses the copy of every event, and once is enough."""
        if self._has_noted_read_only:
            return False
        self._has_noted_read_only = True
        if not self._conversation:
            return True
        return is_news(self._root, self._conversation, "no-copies")
