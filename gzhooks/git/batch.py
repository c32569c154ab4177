"""A git process that answers one request after another."""

import os
import subprocess
from contextlib import suppress
from typing import IO

from gzhooks.errors import GzError
from gzhooks.git.pinned import Environment
from gzhooks.git.run import start_git
from gzhooks.hints import Hint, NextCommand

# `git diff-tree --stdin` does not say where an answer ends, but it echoes any line that
# is no object id. This line is random, so that no path or file can hold it.
END_OF_ANSWER = b"stop-%s\n" % os.urandom(16).hex().encode()


class Batch:
    """The process starts at the first request, so one that is never asked is free."""

    def __init__(self, folder: str, *arguments: str, env: Environment) -> None:
        self._folder, self._arguments, self._env = folder, arguments, env
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, request: bytes) -> IO[bytes]:
        """The caller reads the whole answer before it asks again."""
        if self._process is None:
            self._process = start_git(
                self._folder, *self._arguments, stdin=subprocess.PIPE, env=self._env
            )
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(request)
            self._process.stdin.flush()
        except BrokenPipeError:
            raise unreadable("its objects") from None
        return self._process.stdout

    def close(self) -> None:
        """End the process. Another request would start a new one."""
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError):
                process.__exit__(None, None, None)


def unreadable(what: str) -> GzError:
    hint = Hint("To see why, run:", NextCommand("git", "fsck"))
    return GzError("GIT_FAILED", f"git could not read {what}.", hint)
