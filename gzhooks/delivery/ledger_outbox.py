"""The ledger as an outbox, with a stream for each OBPI.

Delivery records are kept in a file of their own, so that draining adds no event. Each
change to a record is one more line there, and the last line wins.
"""

import os
from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec.structs import replace

from gzhooks import disk
from gzhooks.delivery import adapters, jsonfile
from gzhooks.delivery.attempts import PENDING, Delivery
from gzhooks.delivery.outbox import QueuedEvent, Stream
from gzhooks.errors import GzError
from gzhooks.hints import Hint, NextCommand
from gzhooks.ledger.fold import read_all
from gzhooks.pipeline.events import Entry
from gzhooks.pipeline.history import History, second_attestation
from gzhooks.project.layout import OUTBOX, Project

# Not in the cache: deleting this sends everything again.
DEFAULT_STATE = f"{OUTBOX}deliveries.jsonl"
_LINE_START = b'{"schema":1,"event_id":'

# By id and hash, since the two sides of a merge can share an id.
_Records = dict[tuple[str, str], Delivery]


class _Line(msgspec.Struct):
    schema: Literal[1]
    event_id: str
    payload_hash: str
    delivery: Delivery


class LedgerOutbox:
    """An outbox of the events that the ledger has when this is constructed."""

    name = "pipeline"
    types = adapters.PIPELINE_EVENTS
    terminal_advice = "Mend the cause and requeue it, or use --skip to do without it:"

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
        self.root = adapters.find_root(project.root)
        self.lock = f"{self.state}.lock"
        folder = os.path.dirname(self.state)
        os.makedirs(folder, exist_ok=True)
        ignore = os.path.join(folder, ".gitignore")
        if not state and not os.path.exists(ignore):
            disk.replace(ignore, b"*\n")

    def streams(self) -> list[Stream]:
        # Another drain may have been cut short since our last write.
        self._compacted = False
        records = read_records(self.state)
        return [self._stream(history, records) for history in self._histories]

    def save(self, queued: QueuedEvent, delivery: Delivery) -> None:
        if not self._compacted:
            # One line an event, and no torn line for the next to run into.
            records = read_records(self.state).items()
            lines = [_encode_line(*key, record) for key, record in records]
            disk.replace(self.state, b"".join(lines))
            self._compacted = True
        # This is not synced, since a lost line only repeats a delivery.
        with open(self.state, "ab") as file:
            file.write(_encode_line(queued.event_id, queued.payload_hash, delivery))

    def render(self, queued: QueuedEvent, delivery: Delivery) -> bytes:
        """The row under a lifecycle event's keys, so that one adapter serves both."""
        entry = self._entries[queued.payload_hash]
        file = {
            "event_id": entry.event.event_id,
            "obpi_id": entry.event.id,
            "type": entry.event.kind,
            "revision": entry.event.revision,
            "occurred_at": entry.event.ts,
            "payload_hash": entry.event.payload_hash,
            "event": msgspec.Raw(entry.line),
            "delivery": delivery,
        }
        return msgspec.json.encode(file) + b"\n"

    def precheck(self, queued: QueuedEvent) -> None:
        """Check nothing, since a brief may rightly change after its event."""

    def requeue_command(self, which: str) -> NextCommand:
        return self._program.drain(*self._state_flag, "--requeue", which)

    def _stream(self, history: History, records: _Records) -> Stream:
        if not history.obpi.sides:
            return Stream(_queued(_to_deliver(history), records))
        # No side is the truth yet, so one undelivered event stands for all that wait.
        events = _queued(history.entries, records)
        waiting = [queued for queued in events if not queued.is_delivered]
        hint = Hint("Settle it first:", self._program.resolve(history.obpi.id))
        conflict = GzError("CONFLICT", f"{history.obpi.id} has rival histories.", hint)
        return Stream([replace(queued, after=0) for queued in waiting[:1]], conflict)


def _to_deliver(history: History) -> list[Entry]:
    """The events on the path to the OBPI's state, and any second attestation.

    Two reviewers' attestations are siblings, so only one of them is on the path.
    """
    on_path = {entry.event.payload_hash for entry in history.path}
    return [
        entry
        for entry in history.entries
        if entry.event.payload_hash in on_path or second_attestation(entry.event)
    ]


def _queued(entries: Sequence[Entry], records: _Records) -> list[QueuedEvent]:
    """The entries with their delivery records, each after the one before it."""
    # By hash, not by counting: the event that settles a conflict may skip revisions.
    present = {None, *(entry.event.payload_hash for entry in entries)}
    events: list[QueuedEvent] = []
    for event in (entry.event for entry in entries):
        last = events[-1].revision if events else 0
        queued = QueuedEvent(
            event.event_id,
            event.payload_hash,
            event.kind,
            event.revision,
            after=last if event.prev in present else -1,
            delivery=records.get((event.event_id, event.payload_hash), PENDING),
        )
        events.append(queued)
    return events


def read_records(path: str) -> _Records:
    """Each event's latest delivery record."""
    records: _Records = {}
    if not os.path.exists(path):
        return records
    with open(path, "rb") as file:
        lines = iter(lambda: file.readline(jsonfile.LIMIT), b"")
        for number, raw in enumerate(lines, 1):
            try:
                line = jsonfile.decode(raw, _Line)
            except jsonfile.Malformed as error:
                if raw.isspace() or _is_torn(raw):
                    continue
                raise GzError(
                    "DELIVERY_STATE_CORRUPT",
                    f"{path}, line {number}, is not a delivery record: {error}.",
                    "If this is the right file, delete that line: "
                    "at worst one event is sent again.",
                ) from None
            records[line.event_id, line.payload_hash] = line.delivery
    return records


def _encode_line(event_id: str, payload_hash: str, delivery: Delivery) -> bytes:
    return msgspec.json.encode(_Line(1, event_id, payload_hash, delivery)) + b"\n"


def _is_torn(raw: bytes) -> bool:
    """True if this is an unfinished line of ours.

    No other text counts, so that a mistaken `--state` never overwrites another file.
    """
    start = raw.rstrip(b"\0")[: len(_LINE_START)]
    return not raw.endswith(b"\n") and _LINE_START.startswith(start)
