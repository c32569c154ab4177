"""One line of the ledger, as one of our events, another tool's row, or damage."""

from typing import Any

import msgspec

from gzhooks.errors import GzError, then_run
from gzhooks.ledger.files import BOM, LINE_LIMIT
from gzhooks.pipeline.events import (
    KINDS,
    AnyEvent,
    Entry,
    Event,
    canonical,
    event_id,
    payload_hash,
)
from gzhooks.pipeline.followed import Row

CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")
_OBJECT = msgspec.json.Decoder(dict[str, Any])


class Damage(ValueError):
    """Why a line cannot be read."""


def decode_row(line: bytes) -> Row | None:
    """None for a blank line."""
    if len(line.rstrip(b"\n")) > LINE_LIMIT:
        raise Damage("the line is over the limit of 1 MiB")
    line = line.removeprefix(BOM).strip()
    if line.startswith(CONFLICT_MARKERS):
        raise Damage("git left a conflict marker here")
    try:
        return Row(_OBJECT.decode(line)) if line else None
    except (ValueError, RecursionError) as error:
        raise Damage(f"not a JSON object in UTF-8 ({error})") from None


def is_chained(row: Row) -> bool:
    return row.text("event") in KINDS and row.fields.get("payload_hash") is not None


def decode_entry(row: Row) -> Entry:
    try:
        event: Event = msgspec.convert(row.fields, AnyEvent)
    except msgspec.ValidationError as error:
        raise Damage(f"not a valid {row.text('event')} event ({error})") from None
    if event.obpi_id != event.id or event.event_id != event_id(
        event.id, event.kind, event.revision
    ):
        raise Damage("its id, obpi_id, revision and event_id do not agree")
    return Entry(event, canonical(row.fields))


def check_hash(row: Row) -> None:
    if payload_hash(row.fields) != row.fields["payload_hash"]:
        raise Damage("the event was edited: it does not match its payload_hash")


def parse_line(line: bytes) -> Entry | Row | None:
    """A fully checked event of ours, another tool's row, or None for a blank line. Raises `Damage`."""
    row = decode_row(line)
    if row is None or not is_chained(row):
        return row
    entry = decode_entry(row)
    check_hash(row)
    return entry


def damaged(name: str, number: int, damage: Damage, program: str) -> GzError:
    hint = then_run(
        "To mend the ledger, keeping a copy of what cannot be read, run:",
        f"{program} ledger repair",
    )
    return GzError("LEDGER_DAMAGED", f"{name}:{number}: {damage}.", hint)
