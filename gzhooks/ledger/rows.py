"""Parses one line of the ledger: an event of ours, another tool's row, or damage.

An event whose hash is right, but whose name or values we do not know, is from a newer
version. It is read as `FromNewerVersion`, so that it keeps its place in the chain.
"""

from typing import Any

import msgspec

from gzhooks.errors import GzError
from gzhooks.hints import Hint, Program
from gzhooks.ledger.files import LINE_LIMIT, trimmed
from gzhooks.pipeline.events import (
    KIND_PREFIX,
    KINDS,
    SCHEMA,
    AnyEvent,
    Entry,
    Event,
    FromNewerVersion,
    canonical,
    event_id,
    payload_hash,
)
from gzhooks.pipeline.followed import Row

CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")
_OBJECT = msgspec.json.Decoder(dict[str, Any])


class Damage(ValueError):
    """Raised for a line that cannot be read. Its text says why."""


def decode_row(line: bytes) -> Row | None:
    """The line's JSON object, or None for a blank line. Raises `Damage`."""
    if len(line.rstrip(b"\n")) > LINE_LIMIT:
        raise Damage("the line is over the limit of 1 MiB")
    line = trimmed(line)
    if not line:
        return None
    if line.startswith(CONFLICT_MARKERS):
        raise Damage("git left a conflict marker here")
    try:
        return Row(_OBJECT.decode(line))
    except (ValueError, RecursionError) as error:
        raise Damage(f"not a JSON object in UTF-8 ({error})") from None


def is_chained(row: Row) -> bool:
    """Whether gzhooks wrote the row, as far as can be told."""
    if row.fields.get("payload_hash") is None:
        return False
    if row.text("event") in KINDS:
        return True
    # Another tool may have a name and a hash like ours, but not our hash and envelope.
    return row.text("event").startswith(KIND_PREFIX) and _as_newer(row) is not None


def decode_entry(row: Row) -> Entry:
    """The event in a row of ours, without checking its hash. Raises `Damage`."""
    event: Event
    try:
        event = msgspec.convert(row.fields, AnyEvent)
    except msgspec.ValidationError as error:
        newer = _as_newer(row)
        if newer is None:
            raise Damage(f"not a valid {row.text('event')} event ({error})") from None
        event = newer
    if event.schema != SCHEMA:
        event = _as_newer(row) or event
    if not _ids_agree(event):
        raise Damage("its id, obpi_id, revision and event_id do not agree")
    return Entry(event, canonical(row.fields))


def _as_newer(row: Row) -> FromNewerVersion | None:
    """The row as a newer version's event, or None if its hash or ids are wrong."""
    if not _matches_hash(row):
        return None
    # No hash covers an event's `timestamp`, so a wrong one says nothing of versions.
    has_timestamp = row.text("event") == "pipeline-stage-entered"
    if has_timestamp and not isinstance(row.fields.get("timestamp", ""), str):
        return None
    names = Event.__struct_fields__
    envelope = {name: row.fields[name] for name in names if name in row.fields}
    envelope["name"] = row.text("event")
    envelope["allowed_paths"] = row.texts("allowed_paths")
    try:
        event = msgspec.convert(envelope, FromNewerVersion)
    except msgspec.ValidationError:
        return None
    return event if _ids_agree(event) else None


def _ids_agree(event: Event) -> bool:
    expected = event_id(event.id, event.kind, event.revision)
    return event.obpi_id == event.id and event.event_id == expected


def _matches_hash(row: Row) -> bool:
    return bool(payload_hash(row.fields) == row.fields["payload_hash"])


def check_hash(row: Row) -> None:
    if not _matches_hash(row):
        raise Damage("the event was edited: it does not match its payload_hash")


def parse_line(line: bytes) -> Entry | Row | None:
    """A fully checked event of ours, another tool's row, or None for a blank line.

    Raises `Damage`.
    """
    row = decode_row(line)
    if row is None or not is_chained(row):
        return row
    entry = decode_entry(row)
    check_hash(row)
    return entry


def damaged(name: str, number: int, damage: Damage, program: Program) -> GzError:
    """The error that names a damaged line, and the command that repairs it."""
    advice = "To mend the ledger, keeping a copy of what cannot be read, run:"
    hint = Hint(advice, program.repair_ledger())
    return GzError("LEDGER_DAMAGED", f"{name}:{number}: {damage}.", hint)
