"""The dual write: append a command's events, then refresh the markers."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import reduce

from msgspec import Struct

from gzhooks import disk
from gzhooks.config.layout import Project
from gzhooks.errors import GzError
from gzhooks.git.identity import current_actor
from gzhooks.git.run import head_commit
from gzhooks.ledger.append import append
from gzhooks.ledger.fold import fold
from gzhooks.ledger.pending import Pending
from gzhooks.pipeline.commands import Command, Situation
from gzhooks.pipeline.decide import decide
from gzhooks.pipeline.events import Entry, Event, encode
from gzhooks.pipeline.history import trace
from gzhooks.pipeline.repeats import original
from gzhooks.pipeline.state import Obpi, extend
from gzhooks.state.refresh import refresh
from gzhooks.state.scopes import Briefs

# Hears what the user should know besides the answer.
Tell = Callable[[str], None]


class Recorded(Struct, frozen=True):
    obpi: Obpi
    # Empty if the command was a repeat.
    events: list[Event]
    # The last of those, or the one that was repeated.
    event_id: str | None

    def after(self, earlier: list[Event]) -> "Recorded":
        return Recorded(self.obpi, earlier + self.events, self.event_id)


def record(project: Project, obpi_id: str, command: Command, tell: Tell) -> Recorded:
    """Decide on what the ledger shows under its lock, never on a cache."""
    actor = current_actor(project.root)
    with disk.locked(project.lock):
        pending = Pending(project)
        for notice in pending.restore():
            tell(notice)
        folded, briefs = fold(project, {obpi_id}), Briefs(project)
        history = folded.histories.get(obpi_id) or trace(obpi_id, [])
        obpi = briefs.scoped(history.obpi)
        others = tuple(
            briefs.scoped(other)
            for other in folded.state.unfinished.values()
            if other.id != obpi_id
        )
        head = head_commit(project.root)
        events = decide(
            Situation(obpi, others, actor, _time_after(obpi), head, project.program),
            command,
        )
        if events:
            for notice in append(project, obpi_id, [encode(event) for event in events]):
                tell(notice)
            try:
                pending.keep(events, head)
            except OSError as error:
                tell(
                    f"The event is recorded, but its spare copy is not ({error}). Commit the ledger soon."
                )
        # The events are safe by now, and the next read does whatever fails here.
        with suppress(OSError, GzError):
            refresh(project.root, holding_lock=True)
    if not events:
        earlier = original(history, command)
        return Recorded(obpi, [], earlier.event_id if earlier else None)
    if obpi.sides:
        obpi = trace(obpi_id, [*history.entries, Entry(events[0], b"")]).obpi
    else:
        obpi = reduce(extend, events, obpi)
    return Recorded(obpi, events, events[-1].event_id)


def restore(project: Project, tell: Tell) -> None:
    """Put back uncommitted events that git discarded. A command does this before it looks at the state."""
    with disk.locked(project.lock):
        for notice in Pending(project).restore():
            tell(notice)


def _time_after(obpi: Obpi) -> str:
    """Now, unless another tool's clock is ahead: only time puts our events after the rows that we follow."""
    now = datetime.now(UTC)
    if obpi.run and obpi.run.driver != "gzhooks":
        with suppress(OverflowError):
            now = max(
                now,
                datetime.fromisoformat(obpi.run.updated_at) + timedelta(microseconds=1),
            )
    return now.isoformat(timespec="microseconds")
