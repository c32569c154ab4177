"""Runs one verification command, under a time limit that ends its children too."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from typing import IO

from msgspec import Struct

from gzhooks.config.layout import CACHE
from gzhooks.pipeline.events import Check
from gzhooks.processes import end_with_children
from gzhooks.state.cache import cache_folder
from gzhooks.text import without_colours

# The exit codes that timeout(1) and the shell report.
TIMED_OUT = 124
NOT_FOUND = 127

_GRACE_SECONDS = 2
_TICK_SECONDS = 0.2
_TAIL_BYTES = 4096
_TAIL_LINES = 25


class CheckResult(Struct, frozen=True):
    check: Check
    timed_out: bool
    # The last lines of the output, without colours.
    tail: str
    # Where the whole output is, unless the cache cannot be written.
    log: str | None


class CheckWatcher:
    """Hears how the checks are going. This one shows nothing; subclasses do."""

    def started(self, command: str) -> None:
        """A command is about to run."""

    def running(self, seconds: float, last_line: str) -> None:
        """It is still running. This is called a few times a second."""

    def ended(self, result: CheckResult | None) -> None:
        """It has ended. There is no result if we were interrupted."""


def run_check(
    root: str, command: str, limit: float, watcher: CheckWatcher, argv: list[str]
) -> CheckResult:
    """`command` is what is recorded. `argv` is the script to run, and its arguments."""
    watcher.started(command)
    result = None
    try:
        result = _run(root, command, argv, limit, watcher)
        return result
    finally:
        watcher.ended(result)


def last_line(root: str, check: Check) -> str:
    """Empty where the check ran in another clone, or the cache has been cleared."""
    if not re.fullmatch(r"[0-9a-f]{64}", check.output_sha256):
        return ""
    path = os.path.join(root, CACHE, "output", f"{check.output_sha256}.log")
    with suppress(OSError), open(path, "rb") as output:
        line = _tail(output).strip().rpartition("\n")[2]
        # Test runners draw a rule around their summary.
        return line.strip("= ") or line
    return ""


def _run(
    root: str, command: str, argv: list[str], limit: float, watcher: CheckWatcher
) -> CheckResult:
    started = time.monotonic()
    # With a file in place of a pipe, a child that lives on cannot keep us waiting.
    with tempfile.TemporaryFile("a+b") as output:
        process = subprocess.Popen(
            [*_shell(), "-c", *argv],
            cwd=root,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            while process.returncode is None:
                elapsed = time.monotonic() - started
                if elapsed >= limit:
                    break
                watcher.running(elapsed, _tail(output).rpartition("\n")[2])
                with suppress(subprocess.TimeoutExpired):
                    process.wait(min(_TICK_SECONDS, limit - elapsed))
            timed_out = process.returncode is None
        finally:
            end_with_children(process, _GRACE_SECONDS)
        milliseconds = round((time.monotonic() - started) * 1000)
        exit_code = TIMED_OUT if timed_out else process.wait()
        output.seek(0)
        sha256 = hashlib.file_digest(output, "sha256").hexdigest()
        check = Check(command, exit_code, milliseconds, sha256)
        return CheckResult(check, timed_out, _tail(output), _keep(root, output, sha256))


def _shell() -> list[str]:
    """Without pipefail, `pytest | tail` would always pass."""
    bash = shutil.which("bash")
    return [bash, "-o", "pipefail"] if bash else ["sh"]


def _tail(output: IO[bytes]) -> str:
    size = output.seek(0, os.SEEK_END)
    output.seek(max(0, size - _TAIL_BYTES))
    text = output.read(_TAIL_BYTES).decode(errors="replace")
    lines = text.strip("\r\n").splitlines()[-_TAIL_LINES:]
    return without_colours("\n".join(lines))


def _keep(root: str, output: IO[bytes], sha256: str) -> str | None:
    try:
        path = os.path.join(cache_folder(root), "output", f"{sha256}.log")
        os.makedirs(os.path.dirname(path), exist_ok=True)
        output.seek(0)
        with open(path, "wb") as log:
            shutil.copyfileobj(output, log)
    except OSError:
        return None
    return os.path.relpath(path, root)
