"""A plan as an outbox, whose delivery records live beside its events."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from gzhooks.delivery.lifecycle import refs
from gzhooks.delivery.lifecycle.document import PlanDocument, PlanEvent, refusal
from gzhooks.delivery.lifecycle.store import Store
from gzhooks.delivery.outbox import engine, jsonfile
from gzhooks.delivery.outbox.attempts import Delivery, Reply, failed
from gzhooks.delivery.outbox.model import Parcel, Report, Stream
from gzhooks.delivery.outbox.registration import PLAN_EVENTS
from gzhooks.errors import GzError
from gzhooks.hints import Hint, NextCommand


class Gap(Struct):
    plan_id: str
    blocked_revision: int
    missing_predecessor: int | None
    next_step: str | None


class Drained(Struct):
    plan_id: str
    revision: int
    deliveries: list[Report]
    gaps: list[Gap]


def drain(
    store: Store, *, trust: bool, wait: bool, progress: Callable[[Report], None]
) -> Drained:
    reports = engine.drain(PlanOutbox(store), trust=trust, wait=wait, progress=progress)
    blocked = (report for report in reports if report.blocked_by_gap)
    gaps = [
        Gap(store.plan_id, each.revision, each.missing_predecessor, each.next_step)
        for each in blocked
    ]
    return Drained(store.plan_id, store.load().plan.revision, reports, gaps)


class PlanOutbox:
    types = PLAN_EVENTS

    def __init__(self, store: Store) -> None:
        self.name, self.root, self.lock = store.plan_id, store.root, store.lock
        self._store = store

    def streams(self) -> list[Stream]:
        events = sorted(self._store.load().events, key=lambda event: event.revision)
        return [Stream([_parcel(event) for event in events])]

    def save(self, parcel: Parcel, delivery: Delivery) -> None:
        # Read afresh under the guard: a transition may have been committed during the
        # call.
        with self._store.guard():
            document = self._store.load()
            ours = _event(document, parcel)
            events = list(document.events)
            events[events.index(ours)] = replace(ours, delivery=delivery)
            self._store.save(replace(document, events=tuple(events)))

    def render(self, parcel: Parcel, delivery: Delivery) -> bytes:
        return jsonfile.pretty(
            replace(_event(self._store.load(), parcel), delivery=delivery)
        )

    def objection(self, parcel: Parcel) -> Reply | None:
        document = self._store.load()
        folders = {
            "spec": self._store.folder,
            "plan": self._store.plan_folder(document),
        }
        try:
            for ref in _event(document, parcel).artifact_refs:
                # Pocketto does not always record the plan directory.
                # Its adapter checks those files.
                folder = folders[ref.root]
                if folder:
                    refs.checked(ref, folder)
        except GzError as error:
            if error.code == "LIFECYCLE_ARTIFACT_IO":
                return failed(parcel.event_id, "ARTIFACT_READ_FAILED", error.message)
            return failed(
                parcel.event_id, "STALE_ARTIFACT", error.message, retryable=False
            )
        return None

    def requeue_command(self, which: str) -> NextCommand:
        return self._store.command("requeue", which)

    def remedy(self, parcel: Parcel) -> Hint:
        command = self.requeue_command(parcel.event_id)
        return Hint(
            "Mend the cause and requeue it, or add --skip to do without it:", command
        )


def _parcel(event: PlanEvent) -> Parcel:
    return Parcel(
        event.event_id,
        event.payload_hash,
        event.type,
        event.revision,
        event.revision - 1,
        event.delivery,
    )


def _event(document: PlanDocument, parcel: Parcel) -> PlanEvent:
    wanted = (parcel.event_id, parcel.payload_hash)
    for event in document.events:
        if (event.event_id, event.payload_hash) == wanted:
            return event
    message = f"{parcel.event_id} left lifecycle.json during the drain."
    raise refusal(
        "EVENT_NOT_FOUND",
        message,
        "If the branch was switched, switch back and drain again.",
    )
