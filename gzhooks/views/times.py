"""Times and timelines, in words."""

from typing import TYPE_CHECKING

from gzhooks.views.layout import Columns, Toned

# `gz state` uses this module, and has no need of the events.
if TYPE_CHECKING:
    from gzhooks.runs.timeline import LoggedEvent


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


def event_rows(events: list["LoggedEvent"]) -> Columns:
    """Events as the lines of a timeline."""
    rows = [
        (Toned(moment(event.ts), "faint"), _who(event), event.summary)
        for event in events
    ]
    return Columns(rows, indent=2)


def _who(event: "LoggedEvent") -> str:
    person = event.actor.name or event.actor.email or "-"
    return f"{person} via {event.actor.agent}" if event.actor.agent else person
