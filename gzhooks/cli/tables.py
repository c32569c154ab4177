"""Columns, times and timelines, as plain text."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from gzhooks.text import one_line

# `gz state` uses this module, and has no need of the events.
if TYPE_CHECKING:
    from gzhooks.runs.timeline import LoggedEvent


def table(rows: Iterable[Sequence[str]], indent: str = "") -> list[str]:
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days} d {hours} h"
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min {rest} s"


def moment(ts: str) -> str:
    return ts[:19].replace("T", " ")


def event_rows(events: list["LoggedEvent"]) -> list[str]:
    """Events as the lines of a timeline."""
    rows = [(moment(event.ts), _who(event), event.summary) for event in events]
    return table(rows, "  ")


def _who(event: "LoggedEvent") -> str:
    person = event.actor.name or event.actor.email or "-"
    return f"{person} via {event.actor.agent}" if event.actor.agent else person
