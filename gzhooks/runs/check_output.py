"""Keeps the output of checks in the cache, up to a size and an age.

Output may hold secrets, so it is never committed, and does not stay for good.
"""

import os
import re
import shutil
import time
from contextlib import suppress
from typing import IO

from gzhooks.markers.cache import cache_folder
from gzhooks.pipeline.events import Check
from gzhooks.project.layout import CACHE
from gzhooks.text import output_text, without_colours

_FOLDER = f"{CACHE}/output"
# Of a longer output, the end is kept.
MOST_BYTES_OF_ONE = 5 * 1024 * 1024
MOST_BYTES_IN_ALL = 50 * 1024 * 1024
MOST_SECONDS = 14 * 24 * 3600

_TAIL_BYTES = 4096
_TAIL_LINES = 25


def keep_output(root: str, output: IO[bytes], sha256: str) -> str | None:
    """Save the output, and drop any past a limit. Returns its path, if it is saved."""
    path = f"{_FOLDER}/{sha256}.log"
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


def last_line(root: str, check: Check) -> str:
    """The last line of a check's output. Empty if this clone does not have it."""
    if not re.fullmatch(r"[0-9a-f]{64}", check.output_sha256):
        return ""
    path = os.path.join(root, _FOLDER, f"{check.output_sha256}.log")
    # The line only adorns a review, so an unreadable file counts as a missing one.
    with suppress(OSError), open(path, "rb") as output:
        line = tail(output).strip().rpartition("\n")[2]
        # Test runners draw a rule around their summary.
        return line.strip("= ") or line
    return ""


def tail(output: IO[bytes]) -> str:
    """The output's last lines, without colours."""
    text = output_text(_end_of(output, _TAIL_BYTES))
    lines = text.strip("\r\n").splitlines()[-_TAIL_LINES:]
    return without_colours("\n".join(lines))


def _end_of(output: IO[bytes], length: int) -> bytes:
    # A seek would move where a running check writes.
    size = os.fstat(output.fileno()).st_size
    return os.pread(output.fileno(), length, max(0, size - length))
