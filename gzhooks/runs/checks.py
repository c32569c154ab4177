"""Runs one verification command, under a time limit that ends its children too."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from msgspec import Struct

from gzhooks.pipeline.events import Check
from gzhooks.state.cache import cache_folder

TIMED_OUT = 124  # As timeout(1) reports it.
_TAIL_BYTES = 4096
_TAIL_LINES = 25

# Hears, a few times a second, how long the command has run and the last line that it printed.
Tick = Callable[[float, str], None]


class Finished(Struct, frozen=True):
    check: Check
    timed_out: bool
    tail: str
    # Where the whole output is, unless the cache cannot be written.
    log: str | None


def run_check(root: str, command: str, limit: float, tick: Tick) -> Finished:
    # Without pipefail, `pytest | tail` would always pass.
    shell = [bash, "-o", "pipefail"] if (bash := shutil.which("bash")) else ["sh"]
    started = time.monotonic()
    with tempfile.TemporaryFile("a+b") as output:
        # A file, not a pipe: a child that outlives the command cannot keep us waiting.
        process = subprocess.Popen(
            [*shell, "-c", command],
            cwd=root,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            while (
                process.returncode is None
                and (elapsed := time.monotonic() - started) < limit
            ):
                tick(elapsed, _tail(output).rpartition("\n")[2])
                with suppress(subprocess.TimeoutExpired):
                    process.wait(min(0.2, limit - elapsed))
            timed_out = process.returncode is None
        finally:
            _end_group(process)
        milliseconds = round((time.monotonic() - started) * 1000)
        output.seek(0)
        sha256 = hashlib.file_digest(output, "sha256").hexdigest()
        check = Check(
            command,
            TIMED_OUT if timed_out else process.returncode,
            milliseconds,
            sha256,
        )
        return Finished(check, timed_out, _tail(output), _keep(root, output, sha256))


def _end_group(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(
            ["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True
        )
    else:
        # SIGTERM first, so that a test runner can stop what it started in groups of its own.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(2)
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _tail(output: IO[bytes]) -> str:
    output.seek(max(0, output.seek(0, os.SEEK_END) - _TAIL_BYTES))
    return "\n".join(
        output.read(_TAIL_BYTES)
        .decode(errors="replace")
        .strip("\r\n")
        .splitlines()[-_TAIL_LINES:]
    )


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
