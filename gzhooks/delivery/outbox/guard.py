"""Pocketto's short-lived lock: a file made by hard link.

A kernel lock would not keep Pocketto out.
"""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

import msgspec

from gzhooks.delivery.outbox import jsonfile
from gzhooks.errors import GzError

PATIENCE_SECONDS = 10.0


class _Owner(msgspec.Struct, frozen=True):
    owner_id: Annotated[str, msgspec.Meta(pattern=r"^[0-9A-Fa-f-]{36}\Z")]
    owner_pid: Annotated[int, msgspec.Meta(ge=1, lt=2**31)]


@contextmanager
def guarded(lock: str, code: str = "LOCKED") -> Iterator[None]:
    """Hold `<lock>.guard`, or refuse with `code` if it stays busy."""
    held = _acquire(f"{lock}.guard", code)
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            os.unlink(held)


def _acquire(guard: str, code: str) -> str:
    me = _Owner(str(uuid.uuid4()), os.getpid())
    draft = f"{guard}.tmp-{me.owner_id}"
    deadline = time.monotonic() + PATIENCE_SECONDS
    try:
        with open(draft, "xb") as file:
            file.write(msgspec.json.encode(me) + b"\n")
        while True:
            path, taken = _try(draft, guard)
            if taken:
                return path
            if time.monotonic() >= deadline:
                raise _busy(path, code)
            time.sleep(0.01)
    finally:
        with suppress(OSError):
            os.unlink(draft)


def _try(draft: str, guard: str) -> tuple[str, bool]:
    """The file that now stands for the guard, and whether it is ours."""
    path, passed = guard, set()
    while not _linked(draft, path):
        owner = _owner(path)
        # The second read tells an owner that died holding the guard from one that let
        # go and left.
        if (
            not owner
            or owner in passed
            or not _is_dead(owner.owner_pid)
            or _owner(path) != owner
        ):
            return path, False
        passed.add(owner)
        # Deleting the file would race with a live successor, so all compete for the
        # same new name.
        path = f"{guard}.recovery-{owner.owner_id}"
    return path, True


def _busy(path: str, code: str) -> GzError:
    owner = _owner(path)
    who = f"process {owner.owner_pid}" if owner else "an unknown owner"
    hint = (
        "If neither gzhooks nor Pocketto is running, delete that file. "
        "Then run the command again."
    )
    return GzError(
        code, f"{path} is still held by {who} after {PATIENCE_SECONDS:g} seconds.", hint
    )


def _linked(draft: str, path: str) -> bool:
    try:
        os.link(draft, path)
    except FileExistsError:
        return False
    return True


def _owner(path: str) -> _Owner | None:
    try:
        return jsonfile.decode(jsonfile.read(path), _Owner)
    except (OSError, jsonfile.Malformed):
        return None


def _is_dead(pid: int) -> bool:
    """True only if the process is certainly gone."""
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
