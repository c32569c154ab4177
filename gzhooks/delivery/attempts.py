"""An event's delivery record, how each attempt changes it, and when the next is due.

A record starts as `PENDING`. `begun` counts an attempt, and `settled` takes the
adapter's reply: the event is then delivered, due again later, or terminal. They do no
I/O. A drain reads its `Clock`, and passes the time in.
"""

import os
import re
import time
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, ValidationError, convert
from msgspec.structs import replace

from gzhooks.errors import GzError

_PIN = "POCKETTO_LIFECYCLE_NOW"
_BACKOFF_SECONDS = (1, 5, 30, 120, 600)
MAX_ATTEMPTS = len(_BACKOFF_SECONDS) + 1
LONGEST_WAIT_SECONDS = 24 * 60 * 60

# An adapter asks for a wait at the start of its error's message. Pocketto refuses a
# key that it does not know, both in a reply and in a stored record.
_ASKED_WAIT = re.compile(r"Retry-After: ([0-9]+)(?:\. |\.?\Z)")

ReplyStatus = Literal["succeeded", "retryable", "reconciling", "terminal"]
DeliveryStatus = Literal["pending", "claimed", ReplyStatus]
Text = Annotated[str, Meta(min_length=1)]
Instant = Annotated[datetime, Meta(tz=True)]
_Proof = Annotated[str, Meta(max_length=4096)] | UnsetType | None


class Failure(Struct, frozen=True, forbid_unknown_fields=True):
    code: Text
    retryable: bool
    message: Text


class AttemptFailure(Failure, frozen=True):
    attempts: int


class Notice(Struct, frozen=True, forbid_unknown_fields=True):
    code: Annotated[str, Meta(pattern=r"^[A-Z][A-Z0-9_]{2,63}\Z")]
    message: Annotated[str, Meta(min_length=1, max_length=500)]


class Reply(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What an adapter answers."""

    event_id: str
    status: ReplyStatus
    proof_ref: _Proof = UNSET
    proof_hash: _Proof = UNSET
    error: Failure | None = None
    notices: Annotated[tuple[Notice, ...], Meta(max_length=10)] = ()


class Delivery(Struct, frozen=True, forbid_unknown_fields=True):
    """An event's delivery record, in Pocketto's format.

    A field is absent, not null, until an attempt sets it.
    """

    status: DeliveryStatus
    attempts: Annotated[int, Meta(ge=0)]
    error: AttemptFailure | UnsetType | None = UNSET
    next_attempt_at: str | UnsetType | None = UNSET
    manual_resolution: bool | UnsetType = UNSET
    proof_ref: str | UnsetType | None = UNSET
    proof_hash: str | UnsetType | None = UNSET

    def __post_init__(self) -> None:
        if isinstance(self.next_attempt_at, str):
            parse_time(self.next_attempt_at)


PENDING = Delivery("pending", 0)


def failed(event_id: str, code: str, message: str, *, retryable: bool = True) -> Reply:
    """A reply that reports a failure."""
    status: ReplyStatus = "retryable" if retryable else "terminal"
    return Reply(event_id, status, error=Failure(code, retryable, message))


def begun(delivery: Delivery) -> Delivery:
    """The record with one more attempt, which is under way."""
    return replace(_cleared(delivery, "claimed"), attempts=delivery.attempts + 1)


def settled(delivery: Delivery, reply: Reply, now: datetime) -> Delivery:
    """The record once the attempt that `begun` counted has had its answer."""
    delivery = _cleared(delivery, reply.status)
    # A proof that the reply leaves out stays as an earlier attempt gave it.
    if reply.proof_ref is not UNSET:
        delivery = replace(delivery, proof_ref=reply.proof_ref)
    if reply.proof_hash is not UNSET:
        delivery = replace(delivery, proof_hash=reply.proof_hash)
    if reply.status == "succeeded":
        return delivery
    error = reply.error or Failure(
        f"ADAPTER_{reply.status.upper()}", True, "The adapter gave no reason."
    )
    if reply.status == "terminal" or not error.retryable:
        return _given_up(delivery, error.code, error.message)
    if delivery.attempts >= MAX_ATTEMPTS:
        return exhausted(delivery, f"{error.code}: {error.message}")
    failure = AttemptFailure(
        error.code, True, _clipped(error.message), delivery.attempts
    )
    if reply.status == "reconciling":
        return replace(delivery, error=failure if reply.error else None)
    delay = max(backoff(delivery.attempts), asked_wait(failure))
    return replace(delivery, error=failure, next_attempt_at=stamp(now + delay))


def backoff(attempts: int) -> timedelta:
    return timedelta(seconds=_BACKOFF_SECONDS[attempts - 1])


def asking_to_wait(seconds: int, message: str) -> str:
    """An error's message that `asked_wait` understands."""
    return f"Retry-After: {seconds}. {message}"


def asked_wait(error: Failure | None) -> timedelta:
    """The wait that an error's message asks for, or zero."""
    if error is None or not error.retryable:
        return timedelta()
    asked = _ASKED_WAIT.match(_clipped(error.message))
    if asked is None:
        return timedelta()
    return timedelta(seconds=min(int(asked[1]), LONGEST_WAIT_SECONDS))


def asked_wait_end(delivery: Delivery) -> datetime | None:
    """When the wait that the last attempt asked for is over, if it asked for one."""
    wait = asked_wait(delivery.error or None)
    has_retry = delivery.status == "retryable" and 0 < delivery.attempts < MAX_ATTEMPTS
    if not (wait and has_retry and delivery.next_attempt_at):
        return None
    # The event's own back-off may be the longer, and that holds up no other.
    delay = max(backoff(delivery.attempts), wait)
    failed_at = parse_time(delivery.next_attempt_at) - delay
    return failed_at + wait


def exhausted(delivery: Delivery, last: str) -> Delivery:
    """The record made terminal after its last attempt, which `last` describes."""
    message = f"Gave up after {MAX_ATTEMPTS} attempts. {last}"
    delivery = replace(delivery, attempts=MAX_ATTEMPTS)
    return _given_up(delivery, "MAX_ADAPTER_ATTEMPTS_EXCEEDED", message)


def requeued(delivery: Delivery) -> Delivery:
    """The record with a fresh set of attempts.

    Proofs stay, so that the adapter can find what earlier attempts made.
    """
    return replace(_cleared(delivery, "pending"), attempts=0)


def skipped(delivery: Delivery, why: str) -> Delivery:
    """The record of an event that will never be sent.

    Pocketto has no status for this, and only `succeeded` lets later events by.
    """
    delivery = _cleared(delivery, "succeeded")
    return replace(delivery, proof_ref=f"skipped:{why}", proof_hash=None)


def _cleared(delivery: Delivery, status: DeliveryStatus) -> Delivery:
    return replace(
        delivery,
        status=status,
        error=None,
        next_attempt_at=None,
        manual_resolution=False,
    )


def _given_up(delivery: Delivery, code: str, message: str) -> Delivery:
    error = AttemptFailure(code, False, _clipped(message), delivery.attempts)
    return replace(_cleared(delivery, "terminal"), error=error, manual_resolution=True)


def _clipped(message: str) -> str:
    """The message cut to 256 UTF-16 units, the most that Pocketto accepts."""
    return message.encode("utf-16-le", "replace")[:512].decode("utf-16-le", "ignore")


def stamp(moment: datetime) -> str:
    """The time as JavaScript writes it: `2026-10-10T16:38:25.448Z`."""
    text = moment.astimezone(UTC).isoformat(timespec="milliseconds")
    return text.replace("+00:00", "Z")


def parse_time(text: str) -> datetime:
    """Read an RFC 3339 time that has a zone, or raise `ValueError`.

    Its year must also leave room to add a delay.
    """
    try:
        moment: datetime = convert(text, Instant)
    except ValidationError as error:
        # From `__post_init__`, msgspec would pass its own error on without the path to
        # the value.
        raise ValueError(str(error)) from None
    if not 1970 <= moment.year < 9999:
        raise ValueError("Timestamp is out of range")
    return moment


class Clock:
    """Real time, or one that is pinned to test retries, and moves only by sleeping."""

    def __init__(self) -> None:
        pinned = os.environ.get(_PIN)
        try:
            self._pinned = parse_time(pinned) if pinned else None
        except ValueError:
            message = f"{_PIN} is {pinned!r}, which is not a time."
            hint = "Unset it, or write it as 2026-10-10T16:38:25Z."
            raise GzError("BAD_CLOCK", message, hint) from None

    def now(self) -> datetime:
        return self._pinned or datetime.now(UTC)

    def after(self, seconds: float) -> datetime:
        return self.now() + timedelta(seconds=seconds)

    def sleep_until(self, moment: datetime) -> None:
        if self._pinned:
            self._pinned = max(self._pinned, moment)
            return
        # The machine may be suspended, or its clock set, so no one sleep is long.
        while (left := (moment - self.now()).total_seconds()) > 0:
            time.sleep(min(left, 60))
