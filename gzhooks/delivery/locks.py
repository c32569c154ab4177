"""The two locks that we share with Pocketto. A kernel lock would not keep it out.

The guard is held for a moment, around one read and write. It is a file made by hard
link, which names its owner's process.

The claim is the right to call the adapter, and is held for a whole sweep. It is a lease
in a file, which outlives a killed drain until it expires.
"""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import msgspec

from gzhooks.delivery import jsonfile
from gzhooks.delivery.attempts import Clock, Instant, stamp
from gzhooks.errors import GzError

PATIENCE_SECONDS = 10.0
_IDLE_SECONDS = 60
_MARGIN_SECONDS = 30
# A lease this fresh is not written again, which spares a fast adapter four file
# operations a call.
_RENEW_AFTER_SECONDS = 1


class ClaimHeld(GzError):
    """Another drain has the claim."""


class _GuardOwner(msgspec.Struct, frozen=True):
    owner_id: Annotated[str, msgspec.Meta(pattern=r"^[0-9A-Fa-f-]{36}\Z")]
    owner_pid: Annotated[int, msgspec.Meta(ge=1, lt=2**31)]


class _Lease(msgspec.Struct):
    plan_id: str
    event_id: str
    owner_id: str
    owner_pid: int
    claimed_at: str
    lease_expires_at: str


class _LeaseHolder(msgspec.Struct):
    owner_id: str
    lease_expires_at: Instant


@contextmanager
def guarded(lock: str, code: str = "LOCKED") -> Iterator[None]:
    """Hold `<lock>.guard`, or refuse with `code` if it stays busy."""
    held = _take_guard(f"{lock}.guard", code)
    try:
        yield
    finally:
        Path(held).unlink(missing_ok=True)


def _take_guard(guard: str, code: str) -> str:
    """Wait for the guard, and return the file to delete in order to release it."""
    me = _GuardOwner(str(uuid.uuid4()), os.getpid())
    draft = f"{guard}.tmp-{me.owner_id}"
    deadline = time.monotonic() + PATIENCE_SECONDS
    try:
        with open(draft, "xb") as file:
            file.write(msgspec.json.encode(me) + b"\n")
        while True:
            path, taken = _try_guard(draft, guard)
            if taken:
                return path
            if time.monotonic() >= deadline:
                raise _busy(path, code)
            time.sleep(0.01)
    finally:
        # An error here would leave the guard taken, or hide why it was not.
        with suppress(OSError):
            os.unlink(draft)


def _try_guard(draft: str, guard: str) -> tuple[str, bool]:
    """Try once. Returns the file that is now the guard, and whether it is ours."""
    path, passed = guard, set()
    while not _linked(draft, path):
        owner = _guard_owner(path)
        if not owner or owner in passed or not _is_dead(owner.owner_pid):
            return path, False
        if _guard_owner(path) != owner:
            return path, False  # It did not die holding the guard, but let go and left.
        passed.add(owner)
        # Deleting the file would race with a live successor, so all compete for the
        # same new name.
        path = f"{guard}.recovery-{owner.owner_id}"
    return path, True


def _busy(path: str, code: str) -> GzError:
    owner = _guard_owner(path)
    who = f"process {owner.owner_pid}" if owner else "an unknown owner"
    hint = (
        "If neither gzhooks nor Pocketto is running, delete that file. "
        "Then run the command again."
    )
    message = f"{path} is still held by {who} after {PATIENCE_SECONDS:g} seconds."
    return GzError(code, message, hint)


def _linked(draft: str, path: str) -> bool:
    try:
        os.link(draft, path)
    except FileExistsError:
        return False
    return True


def _guard_owner(path: str) -> _GuardOwner | None:
    try:
        return jsonfile.decode(jsonfile.read(path), _GuardOwner)
    except (OSError, jsonfile.Malformed):
        return None


def _is_dead(pid: int) -> bool:
    """True only if the process is certainly gone."""
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


class DrainClaim:
    """A drain's claim, as a context manager. Entering may raise `ClaimHeld`."""

    def __init__(self, path: str, name: str, event_id: str, clock: Clock) -> None:
        self._path = path
        self._clock = clock
        self._lease = _Lease(
            name, event_id, str(uuid.uuid4()), os.getpid(), stamp(clock.now()), ""
        )

    def __enter__(self) -> "DrainClaim":
        with guarded(self._path):
            holder = self._holder()
            if holder and holder.lease_expires_at > self._clock.now():
                until = holder.lease_expires_at.isoformat(timespec="seconds")
                message = (
                    f"Another drain holds {self._path}, until {until} at the latest."
                )
                hint = "Run the command again when it has finished."
                raise ClaimHeld("CLAIM_HELD", message, hint)
            self._write(_IDLE_SECONDS)
        return self

    def renew(self, seconds: float = 0) -> None:
        """Make sure that the claim is ours, and will be for that long and a margin."""
        needed = max(_IDLE_SECONDS, seconds + _MARGIN_SECONDS)
        if self._expires > self._clock.after(needed - _RENEW_AFTER_SECONDS):
            return
        with guarded(self._path):
            if not self._is_ours():
                message = (
                    "This drain stalled past its lease, "
                    f"and another has taken {self._path}."
                )
                hint = "Nothing is lost. Run the command again."
                raise GzError("CLAIM_FAILED", message, hint)
            self._write(needed)

    def __exit__(self, *_: object) -> None:
        with guarded(self._path):
            if self._is_ours():
                os.unlink(self._path)

    def _is_ours(self) -> bool:
        holder = self._holder()
        return holder is not None and holder.owner_id == self._lease.owner_id

    def _holder(self) -> _LeaseHolder | None:
        try:
            return jsonfile.decode(jsonfile.read(self._path), _LeaseHolder)
        except (FileNotFoundError, jsonfile.Malformed):
            # Claims are written under the guard, so an unreadable one was left by a
            # writer that died.
            return None

    def _write(self, seconds: float) -> None:
        self._expires = self._clock.after(seconds)
        self._lease.lease_expires_at = stamp(self._expires)
        Path(self._path).unlink(missing_ok=True)
        with open(self._path, "xb", opener=_open_privately) as file:
            file.write(jsonfile.pretty(self._lease))


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
