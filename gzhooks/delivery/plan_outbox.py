"""A plan as an outbox, whose delivery records live beside its events."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from gzhooks.delivery import jsonfile
from gzhooks.delivery.adapters import PLAN_EVENTS
from gzhooks.delivery.attempts import Delivery, Reply, failed
from gzhooks.delivery.lifecycle import (
    PlanDocument,
    PlanEvent,
    Store,
    check_artifact,
    refusal,
)
from gzhooks.delivery.outbox import QueuedEvent, Report, Stream, drain
from gzhooks.errors import GzError
from gzhooks.hints import NextCommand


class Gap(Struct):
    plan_id: str
    blocked_revision: int
    missing_predecessor: int | None
    next_step: str | None


class Drained(Struct):
    """What `gz lifecycle drain --json` answers."""

    plan_id: str
    revision: int
    deliveries: list[Report]
    gaps: list[Gap]


def drain_plan(
    store: Store, *, trust: bool, wait: bool, progress: Callable[[Report], None]
) -> Drained:
    reports = drain(PlanOutbox(store), trust=trust, wait=wait, progress=progress)
    blocked = (report for report in reports if report.blocked_by_gap)
    gaps = [
        Gap(store.plan_id, each.revision, each.missing_predecessor, each.next_step)
        for each in blocked
    ]
    return Drained(store.plan_id, store.load().plan.revision, reports, gaps)


class PlanOutbox:
    types = PLAN_EVENTS
    terminal_advice = "Mend the cause and requeue it, or add --skip to do without it:"

    def __init__(self, store: Store) -> None:
        self.name, self.root, self.lock = store.plan_id, store.root, store.lock
        self._store = store

    def streams(self) -> list[Stream]:
        events = sorted(self._store.load().events, key=lambda event: event.revision)
        return [Stream([_queued(event) for event in events])]

    def save(self, queued: QueuedEvent, delivery: Delivery) -> None:
        # Read afresh under the guard: a transition may have been committed during the
        # call.
        with self._store.guard():
            document = self._store.load()
            ours = _event(document, queued)
            events = list(document.events)
            events[events.index(ours)] = replace(ours, delivery=delivery)
            self._store.save(replace(document, events=tuple(events)))

    def render(self, queued: QueuedEvent, delivery: Delivery) -> bytes:
        event = _event(self._store.load(), queued)
        return jsonfile.pretty(replace(event, delivery=delivery))

    def precheck(self, queued: QueuedEvent) -> Reply | None:
        """A failure if one of the event's artifacts has changed or cannot be read."""
        document = self._store.load()
        plan_folder = self._store.plan_folder(document)
        try:
            for ref in _event(document, queued).artifact_refs:
                # Pocketto does not always record the plan directory.
                # Its adapter checks those files.
                folder = self._store.folder if ref.root == "spec" else plan_folder
                if folder:
                    check_artifact(ref, folder)
        except GzError as error:
            unreadable = error.code == "LIFECYCLE_ARTIFACT_IO"
            code = "ARTIFACT_READ_FAILED" if unreadable else "STALE_ARTIFACT"
            return failed(queued.event_id, code, error.message, retryable=unreadable)
        return None

    def requeue_command(self, which: str) -> NextCommand:
        return self._store.command("requeue", which)


def _queued(event: PlanEvent) -> QueuedEvent:
    return QueuedEvent(
        event.event_id,
        event.payload_hash,
        event.type,
        event.revision,
        event.revision - 1,
        event.delivery,
    )


def _event(document: PlanDocument, queued: QueuedEvent) -> PlanEvent:
    """The event as the document has it now."""
    wanted = (queued.event_id, queued.payload_hash)
    for event in document.events:
        if (event.event_id, event.payload_hash) == wanted:
            return event
    message = f"{queued.event_id} left lifecycle.json during the drain."
    hint = "If the branch was switched, switch back and drain again."
    raise refusal("EVENT_NOT_FOUND", message, hint)
