"""Delivery records for the ledger's events: one line a change, and the last wins."""

import os
from typing import Literal

import msgspec

from gzhooks import disk
from gzhooks.delivery.outbox import jsonfile
from gzhooks.delivery.outbox.attempts import Delivery
from gzhooks.errors import GzError

Key = tuple[str, str]

_LINE_START = b'{"schema":1,"event_id":'


class _Line(msgspec.Struct):
    schema: Literal[1]
    event_id: str
    payload_hash: str
    delivery: Delivery


def read(path: str) -> dict[Key, Delivery]:
    """By event id and hash, because the two sides of a merge can share an id."""
    records: dict[Key, Delivery] = {}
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


def compact(path: str) -> None:
    """One line an event, and no torn tail for the next `append` to run into."""
    lines = [_encode(key, delivery) for key, delivery in read(path).items()]
    disk.replace(path, b"".join(lines))


def append(path: str, key: Key, delivery: Delivery) -> None:
    """This is not synced, since a lost line only means a repeated delivery."""
    with open(path, "ab") as file:
        file.write(_encode(key, delivery))


def _encode(key: Key, delivery: Delivery) -> bytes:
    return msgspec.json.encode(_Line(1, *key, delivery)) + b"\n"


def _is_torn(raw: bytes) -> bool:
    """Only the start of a line of ours counts.

    So a mistaken `--state` never overwrites another file.
    """
    start = raw.rstrip(b"\0")[: len(_LINE_START)]
    return not raw.endswith(b"\n") and _LINE_START.startswith(start)
