"""The ledger as an outbox.

Delivery records live in a file of their own, so draining adds no event.
"""

import os
from collections.abc import Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from gzhooks import disk
from gzhooks.delivery.outbox import journal, registration
from gzhooks.delivery.outbox.attempts import PENDING, Delivery
from gzhooks.delivery.outbox.model import Parcel, Stream
from gzhooks.errors import GzError
from gzhooks.hints import Hint, NextCommand
from gzhooks.ledger.fold import read_all
from gzhooks.pipeline.events import Entry
from gzhooks.pipeline.history import History, second_word
from gzhooks.project.layout import OUTBOX, Project

# Not in the cache: deleting this sends everything again.
DEFAULT_STATE = f"{OUTBOX}deliveries.jsonl"


class _EventFile(Struct):
    """The row, under the keys of a lifecycle event so that one adapter serves both."""

    event_id: str
    obpi_id: str
    type: str
    revision: int
    occurred_at: str
    payload_hash: str
    event: msgspec.Raw
    delivery: Delivery


class LedgerOutbox:
    """Holds the events that the ledger had when it was made."""

    name = "pipeline"
    types = registration.PIPELINE_EVENTS

    def __init__(self, project: Project, state: str | None) -> None:
        self._histories = read_all(project).values()
        self._entries = {
            entry.event.payload_hash: entry
            for history in self._histories
            for entry in history.entries
        }
        self._program = project.program
        self._state_flag = ["--state", state] if state else []
        self._compacted = False
        self.state = os.path.realpath(state or project.path(DEFAULT_STATE))
        self.root = registration.find_root(project.root)
        self.lock = f"{self.state}.lock"
        folder = os.path.dirname(self.state)
        os.makedirs(folder, exist_ok=True)
        ignore = os.path.join(folder, ".gitignore")
        if not state and not os.path.exists(ignore):
            disk.replace(ignore, b"*\n")

    def streams(self) -> list[Stream]:
        # Another drain may have been cut short since our last write.
        self._compacted = False
        records = journal.read(self.state)
        return [self._stream(history, records) for history in self._histories]

    def save(self, parcel: Parcel, delivery: Delivery) -> None:
        if not self._compacted:
            journal.compact(self.state)
            self._compacted = True
        journal.append(self.state, (parcel.event_id, parcel.payload_hash), delivery)

    def render(self, parcel: Parcel, delivery: Delivery) -> bytes:
        entry = self._entries[parcel.payload_hash]
        event, row = entry.event, msgspec.Raw(entry.line)
        file = _EventFile(
            event.event_id,
            event.id,
            event.kind,
            event.revision,
            event.ts,
            event.payload_hash,
            row,
            delivery,
        )
        return msgspec.json.encode(file) + b"\n"

    def objection(self, parcel: Parcel) -> None:
        """None: a brief may rightly change after the event that names it."""

    def requeue_command(self, which: str) -> NextCommand:
        return self._program.drain(*self._state_flag, "--requeue", which)

    def remedy(self, parcel: Parcel) -> Hint:
        command = self.requeue_command(parcel.event_id)
        return Hint(
            "Mend the cause and requeue it, or use --skip to do without it:", command
        )

    def _stream(self, history: History, records: dict[journal.Key, Delivery]) -> Stream:
        if not history.obpi.sides:
            return Stream(_parcels(_to_deliver(history), records))
        # No side is the truth yet, so one undelivered event stands for all that wait.
        parcels = _parcels(history.entries, records)
        waiting = [parcel for parcel in parcels if not parcel.is_delivered]
        hint = Hint("Settle it first:", self._program.resolve(history.obpi.id))
        conflict = GzError("CONFLICT", f"{history.obpi.id} has rival histories.", hint)
        return Stream([replace(parcel, after=0) for parcel in waiting[:1]], conflict)


def _to_deliver(history: History) -> list[Entry]:
    """Two reviewers' attestations are siblings, so only one of them is on the path."""
    on_path = {entry.event.payload_hash for entry in history.path}
    return [
        entry
        for entry in history.entries
        if entry.event.payload_hash in on_path or second_word(entry.event)
    ]


def _parcels(
    entries: Sequence[Entry], records: dict[journal.Key, Delivery]
) -> list[Parcel]:
    # By hash, not by counting: the event that settles a conflict may skip revisions.
    present = {None, *(entry.event.payload_hash for entry in entries)}
    parcels: list[Parcel] = []
    for event in (entry.event for entry in entries):
        last = parcels[-1].revision if parcels else 0
        parcel = Parcel(
            event.event_id,
            event.payload_hash,
            event.kind,
            event.revision,
            after=last if event.prev in present else -1,
            delivery=records.get((event.event_id, event.payload_hash), PENDING),
        )
        parcels.append(parcel)
    return parcels
