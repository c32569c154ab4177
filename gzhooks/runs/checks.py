"""Runs one check, and keeps its output.

Output may hold secrets, so it is kept only in the cache, up to a size and an age.
"""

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

from gzhooks.flags.summaries import read_counts
from gzhooks.markers.cache import cache_folder
from gzhooks.pipeline.events import Check, Counts
from gzhooks.processes import end_with_children
from gzhooks.project.layout import CACHE
from gzhooks.text import output_text, without_colours

# The exit codes that timeout(1) and the shell report.
TIMED_OUT = 124
NOT_FOUND = 127

_GRACE_SECONDS = 2
_TICK_SECONDS = 0.2

_FOLDER = f"{CACHE}/output"
# Of a longer output, the end is kept.
MOST_BYTES_OF_ONE = 5 * 1024 * 1024
MOST_BYTES_IN_ALL = 50 * 1024 * 1024
MOST_SECONDS = 14 * 24 * 3600

_TAIL_BYTES = 4096
_TAIL_LINES = 25


class CheckResult(Struct, frozen=True):
    check: Check
    timed_out: bool
    # The last lines of the output, without colours.
    tail: str
    # Where the output is kept, unless the cache cannot be written.
    log: str | None

    @property
    def reason(self) -> str:
        """Why it failed."""
        how = "timed out" if self.timed_out else f"exited with {self.check.exit_code}"
        return f"{self.check.command}: {how}"


class CheckWatcher:
    """Receives the checks' progress. This class shows nothing, and subclasses do."""

    def started(self, command: str) -> None:
        """Called before a command runs."""

    def running(self, seconds: float, last_line: str) -> None:
        """Called a few times a second while the check runs."""

    def ended(self, result: CheckResult | None) -> None:
        """Called when the check ends. It has no result if we were interrupted."""


def run_check(
    root: str, command: str, argv: list[str], limit: float, watcher: CheckWatcher
) -> CheckResult:
    """Run the script and arguments in `argv`, and record them as `command`.

    After `limit` seconds, it and its children are ended.
    """
    watcher.started(command)
    result = None
    try:
        result = _run(root, command, argv, limit, watcher)
        return result
    finally:
        watcher.ended(result)


def _run(
    root: str, command: str, argv: list[str], limit: float, watcher: CheckWatcher
) -> CheckResult:
    started = time.monotonic()
    # With a file in place of a pipe, a child that lives on cannot keep us waiting.
    with tempfile.TemporaryFile() as output:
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
                watcher.running(elapsed, tail(output).rpartition("\n")[2])
                with suppress(subprocess.TimeoutExpired):
                    process.wait(min(_TICK_SECONDS, limit - elapsed))
            timed_out = process.returncode is None
        finally:
            end_with_children(process, _GRACE_SECONDS)
        milliseconds = round((time.monotonic() - started) * 1000)
        exit_code = TIMED_OUT if timed_out else process.wait()
        output.seek(0)
        sha256 = hashlib.file_digest(output, "sha256").hexdigest()
        check = Check(command, exit_code, milliseconds, sha256, _count_tests(output))
        log = _keep_output(root, output, sha256)
        return CheckResult(check, timed_out, tail(output), log)


def _shell() -> list[str]:
    """bash if there is one, since without pipefail `pytest | tail` always passes."""
    bash = shutil.which("bash")
    return [bash, "-o", "pipefail"] if bash else ["sh"]


# The output


def _count_tests(output: IO[bytes]) -> Counts | None:
    """The counts in the output's summaries. None if it is too long to read whole."""
    if os.fstat(output.fileno()).st_size > MOST_BYTES_OF_ONE:
        return None
    return read_counts(output_text(_end_of(output, MOST_BYTES_OF_ONE)))


def _log_path(sha256: str) -> str:
    return f"{_FOLDER}/{sha256}.log"


def _keep_output(root: str, output: IO[bytes], sha256: str) -> str | None:
    """Save the output, and drop any past a limit. Returns its path, if it is saved."""
    path = _log_path(sha256)
    try:
        cache_folder(root)
        os.makedirs(os.path.join(root, _FOLDER), exist_ok=True)
        with open(os.path.join(root, path), "wb") as log:
            log.write(_end_of(output, MOST_BYTES_OF_ONE))
    except OSError:
        return None
    drop_old_output(root)
    return path


def drop_old_output(root: str) -> None:
    """Remove the logs that are too old, and the oldest while all are too large."""
    # Another command may be removing the same files.
    with suppress(FileNotFoundError):
        logs = {log.path: log.stat() for log in os.scandir(os.path.join(root, _FOLDER))}
        total = 0
        for path in sorted(logs, key=lambda path: logs[path].st_mtime, reverse=True):
            total += logs[path].st_size
            is_old = time.time() - logs[path].st_mtime > MOST_SECONDS
            if is_old or total > MOST_BYTES_IN_ALL:
                os.unlink(path)


def drop_all_output(root: str) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(os.path.join(root, _FOLDER))


def recall(root: str, check: Check) -> CheckResult:
    """The result of a check that ran earlier, with its output if this clone has it."""
    timed_out, log = check.exit_code == TIMED_OUT, _log_path(check.output_sha256)
    if re.fullmatch(r"[0-9a-f]{64}", check.output_sha256):
        # The output decides nothing, so an unreadable file counts as missing.
        with suppress(OSError), open(os.path.join(root, log), "rb") as output:
            return CheckResult(check, timed_out, tail(output), log)
    return CheckResult(check, timed_out, "", None)


def last_line(root: str, check: Check) -> str:
    """The last line of a check's output. Empty if this clone does not have it."""
    line = recall(root, check).tail.strip().rpartition("\n")[2]
    # Test runners draw a rule around their summary.
    return line.strip("= ") or line


def tail(output: IO[bytes]) -> str:
    """The output's last lines, without colours."""
    text = output_text(_end_of(output, _TAIL_BYTES))
    lines = text.strip("\r\n").splitlines()[-_TAIL_LINES:]
    return without_colours("\n".join(lines))


def _end_of(output: IO[bytes], length: int) -> bytes:
    # A seek would move where a running check writes.
    size = os.fstat(output.fileno()).st_size
    return os.pread(output.fileno(), length, max(0, size - length))
