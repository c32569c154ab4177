"""Tells by a file's last line that it holds only a finished OBPI.

A ledger folder has a file for each OBPI, and nearly all of those are finished. An
event's revision counts the events up to it. So if the last event ends a run, and its
revision is the number of lines, the file is that one chain, with no room for a rival or
a repeat. A fold then needs no other line of it.
"""

import msgspec
from msgspec import Struct

from gzhooks.pipeline.state import ENDINGS, Ending


class Ended(Struct, frozen=True, array_like=True, gc=False):
    """All that is kept of an OBPI with no unfinished run."""

    head: str | None
    revision: int
    ending: Ending | None
    # The time of the ending, if the OBPI's file was known by its last line.
    ts: str = ""


class _LastRow(Struct, gc=False):
    event: str
    id: str
    revision: int
    payload_hash: str
    ts: str


_decode = msgspec.json.Decoder(_LastRow).decode


def ending_in(data: bytes, obpi_id: str) -> Ended | None:
    """How the OBPI ended, if this content of its file shows that it is finished."""
    if not data.endswith(b"\n"):
        return None
    start = data.rfind(b"\n", 0, -1) + 1
    try:
        last = ending = _decode(data[start:])
        # A second attestation follows the ending, and does not undo it.
        while ending.event == "pipeline-resumed" and start:
            start, end = data.rfind(b"\n", 0, start - 1) + 1, start
            ending = _decode(data[start:end])
    except (ValueError, RecursionError):
        return None
    is_its_ending = ending.event in ENDINGS and last.id == obpi_id
    if not is_its_ending or last.revision != count_lines(data):
        return None
    return Ended(last.payload_hash, last.revision, ENDINGS[ending.event], ending.ts)


def count_lines(data: bytes) -> int:
    """The number of newlines, which `replace` finds five times as fast as `count`."""
    return len(data) - len(data.replace(b"\n", b""))
