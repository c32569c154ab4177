"""What the delivery loop needs from a store of events, and what it tells its caller."""

from typing import Literal, Protocol

from msgspec import Struct

from gzhooks.delivery.outbox.attempts import (
    Delivery,
    DeliveryStatus,
    Failure,
    Notice,
    Reply,
)
from gzhooks.errors import GzError
from gzhooks.hints import Hint, NextCommand

Reason = Literal[
    "retry-backoff",
    "claim-held",
    "adapter-unavailable",
    "manual-resolution",
    "conflict",
]


class Parcel(Struct, frozen=True):
    """An event.

    `after` is the revision that must go first: 0 for none, -1 if that one is lost.
    """

    event_id: str
    payload_hash: str
    type: str
    revision: int
    after: int
    delivery: Delivery

    @property
    def is_delivered(self) -> bool:
        """An event that was skipped counts too."""
        return self.delivery.status == "succeeded"


class Stream(Struct, frozen=True):
    """A plan's or an OBPI's events, by revision.

    While there is a `conflict`, they all wait.
    """

    parcels: list[Parcel]
    conflict: GzError | None = None


class Outbox(Protocol):
    """Where events and their delivery records are kept."""

    name: str
    root: str
    lock: str
    types: tuple[str, ...]

    def streams(self) -> list[Stream]:
        """With the records as they are on disk now."""

    def save(self, parcel: Parcel, delivery: Delivery) -> None:
        """Called only under the claim."""

    def render(self, parcel: Parcel, delivery: Delivery) -> bytes:
        """The file that the adapter is given."""

    def objection(self, parcel: Parcel) -> Reply | None:
        """A failure to record instead of calling the adapter."""

    def requeue_command(self, which: str) -> NextCommand:
        """`which` is an event's id, or `all`."""

    def remedy(self, parcel: Parcel) -> Hint:
        """How to retry or skip this terminal event."""


class Report(Struct, frozen=True, omit_defaults=True):
    """What a drain did about one event. A `reason` or a gap says why not."""

    event_id: str
    revision: int
    status: DeliveryStatus
    deferred: bool
    attempts: int
    reason: Reason | None = None
    blocked_by_gap: bool = False
    missing_predecessor: int | None = None
    error: Failure | None = None
    next_attempt_at: str | None = None
    proof_ref: str | None = None
    notices: tuple[Notice, ...] = ()
    next_step: str | None = None

    @property
    def needs_a_person(self) -> bool:
        stuck = self.reason in ("adapter-unavailable", "conflict")
        return stuck or self.blocked_by_gap or self.status == "terminal"


def report_on(parcel: Parcel) -> Report:
    delivery = parcel.delivery
    return Report(
        parcel.event_id,
        parcel.revision,
        delivery.status,
        deferred=not parcel.is_delivered,
        attempts=delivery.attempts,
        error=delivery.error or None,
        next_attempt_at=delivery.next_attempt_at or None,
        proof_ref=delivery.proof_ref or None,
    )
