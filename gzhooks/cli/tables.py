"""Columns and durations, as plain text."""

from collections.abc import Iterable, Sequence

from gzhooks.runs.timeline import LoggedEvent
from gzhooks.text import one_line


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
    return (
        f"{days} d {hours} h"
        if days
        else f"{hours} h {minutes} min"
        if hours
        else f"{minutes} min {rest} s"
    )


def moment(ts: str) -> str:
    return ts[:19].replace("T", " ")


def step_rows(steps: list[LoggedEvent]) -> list[str]:
    return table(((moment(step.ts), _who(step), step.summary) for step in steps), "  ")


def _who(step: LoggedEvent) -> str:
    person = step.actor.name or step.actor.email or "-"
    return f"{person} via {step.actor.agent}" if step.actor.agent else person
