"""The right to call the adapter.

It is a lease in Pocketto's claim file, which outlives a killed drain.
"""

import os
import uuid
from contextlib import suppress

import msgspec

from gzhooks.delivery.outbox import jsonfile
from gzhooks.delivery.outbox.clock import Clock, Instant, stamp
from gzhooks.delivery.outbox.guard import guarded
from gzhooks.errors import GzError

IDLE_SECONDS = 60
MARGIN_SECONDS = 30
# A lease this fresh is not written again, which spares a fast adapter four file
# operations a call.
RENEW_AFTER_SECONDS = 1


class ClaimHeld(GzError):
    """Another drain has the claim."""


class _Lease(msgspec.Struct):
    plan_id: str
    event_id: str
    owner_id: str
    owner_pid: int
    claimed_at: str
    lease_expires_at: str


class _Holder(msgspec.Struct):
    owner_id: str
    lease_expires_at: Instant


class DrainClaim:
    """A context manager. Entering takes the claim or raises `ClaimHeld`."""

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
                raise ClaimHeld(
                    "CLAIM_HELD", message, "Run the command again when it has finished."
                )
            self._write(IDLE_SECONDS)
        return self

    def cover(self, seconds: float) -> None:
        """Make sure that the claim is ours, and will be for that long and a margin."""
        needed = max(IDLE_SECONDS, seconds + MARGIN_SECONDS)
        if self._expires > self._clock.after(needed - RENEW_AFTER_SECONDS):
            return
        with guarded(self._path):
            if not self._is_ours():
                message = (
                    "This drain stalled past its lease, "
                    f"and another has taken {self._path}."
                )
                raise GzError(
                    "CLAIM_FAILED", message, "Nothing is lost. Run the command again."
                )
            self._write(needed)

    def __exit__(self, *_: object) -> None:
        with guarded(self._path):
            if self._is_ours():
                os.unlink(self._path)

    def _is_ours(self) -> bool:
        holder = self._holder()
        return holder is not None and holder.owner_id == self._lease.owner_id

    def _holder(self) -> _Holder | None:
        try:
            return jsonfile.decode(jsonfile.read(self._path), _Holder)
        except (FileNotFoundError, jsonfile.Malformed):
            # Claims are written under the guard, so an unreadable one was left by a
            # writer that died.
            return None

    def _write(self, seconds: float) -> None:
        self._expires = self._clock.after(seconds)
        self._lease.lease_expires_at = stamp(self._expires)
        with suppress(FileNotFoundError):
            os.unlink(self._path)
        with open(self._path, "xb", opener=_open_privately) as file:
            file.write(jsonfile.pretty(self._lease))


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
