"""From a set of events to one OBPI's state, whatever their order and however often each occurs.

Events form a tree through `prev`. Taking a run up and settling a conflict are *neutral*: they move no
run, so they cannot be a side of a conflict. Each event's *anchor* is its nearest ancestor that is not
neutral (or itself), and the anchors that nothing builds on are the *tips*. One live tip is the state;
several are a conflict.
"""

from collections.abc import Iterable

from msgspec import Struct

from gzhooks.pipeline.events import Entry, Event, Resumed, Started
from gzhooks.pipeline.state import Obpi, Run, Side, replay, shared_with


class History(Struct, frozen=True):
    obpi: Obpi
    # Every distinct event, by revision.
    entries: tuple[Entry, ...] = ()
    # Those that lead to the state, oldest first. The rest yielded, were discarded or are in conflict.
    path: tuple[Entry, ...] = ()
    # What other tools recorded, as events without a chain.
    followed: tuple[Event, ...] = ()

    @property
    def linear(self) -> bool:
        """Whether an event on the head can be folded without looking at the earlier ones."""
        return (
            len(self.path) == len(self.entries)
            and not self.obpi.missing
            and not self.followed
        )


def trace(obpi_id: str, copies: Iterable[Entry]) -> History:
    spokesmen: dict[str, Entry] = {}
    ordered = sorted(copies, key=lambda entry: (entry.event.ts, entry.line))
    for entry in ordered:
        spokesmen.setdefault(entry.event.payload_hash, entry)
    if not spokesmen:
        return History(Obpi(obpi_id))
    tree = _Tree(
        [entry.event for entry in spokesmen.values()],
        [entry.event for entry in ordered],
    )
    sides = sorted(
        (tree.side(tip) for tip in tree.live_tips()), key=_preference, reverse=True
    )
    first = sides[0]
    in_conflict = len(sides) > 1
    revision = (
        max(event.revision for event in tree.events.values())
        if in_conflict
        else first.revision
    )
    return History(
        Obpi(
            obpi_id,
            first.run,
            first.head,
            revision,
            tuple(sides) if in_conflict else (),
            tree.missing,
        ),
        entries=tuple(spokesmen[key] for key in tree.events),
        path=tuple(spokesmen[key] for key in first.lineage),
    )


def _preference(side: Side) -> tuple[bool, bool, int, str]:
    return (
        bool(side.run and side.run.ending == "completed"),
        bool(side.run),
        side.revision,
        side.head,
    )


def _neutral(event: Event) -> bool:
    return isinstance(event, Resumed) and event.cause != "unblocked"


class _Tree:
    def __init__(self, events: list[Event], copies: list[Event]) -> None:
        self.copies = copies
        ordered = sorted(
            events, key=lambda event: (event.revision, event.ts, event.payload_hash)
        )
        self.events = {event.payload_hash: event for event in ordered}
        self.parent: dict[str, str | None] = {}
        self.anchor: dict[str | None, str | None] = {None: None}
        missing = set()
        for key, event in self.events.items():
            parent = event.prev
            if parent is not None and parent not in self.parent:
                # A cherry-pick or revert left a gap: carry on from the latest earlier event.
                missing.add(parent)
                earlier = (
                    other
                    for other in reversed(ordered)
                    if other.revision < event.revision
                )
                parent = next((other.payload_hash for other in earlier), None)
            self.parent[key] = parent
            self.anchor[key] = self.anchor[parent] if _neutral(event) else key
        self.missing = tuple(sorted(missing))

    def lineage(self, key: str | None) -> list[str]:
        keys = []
        while key is not None:
            keys.append(key)
            key = self.parent[key]
        return keys[::-1]

    def live_tips(self) -> list[str | None]:
        anchors = [key for key in self.events if self.anchor[key] == key]
        built_on = {self.anchor[self.parent[key]] for key in anchors}
        tips: list[str | None] = [key for key in anchors if key not in built_on]
        discarded = self._discarded()
        # Opposite resolutions discard every side, which leaves the conflict standing.
        return (
            [tip for tip in tips if discarded.isdisjoint(self.lineage(tip))]
            or tips
            or [None]
        )

    def _discarded(self) -> set[str | None]:
        """The anchors that resolutions discard, leaving out resolutions that were discarded themselves."""
        losers: dict[str, set[str | None]] = {}
        overruled: set[str] = set()
        for key, event in self.events.items():
            if isinstance(event, Resumed) and event.cause == "resolved":
                kept = {None, *self.lineage(key)}
                heads = [
                    head for head in event.discards if self.anchor.get(head) not in kept
                ]
                losers[key] = {self.anchor[head] for head in heads}
                overruled.update(
                    k
                    for head in heads
                    for k in self.lineage(head)
                    if self.anchor[k] not in kept
                )
        return {
            anchor
            for key, anchors in losers.items()
            if key not in overruled
            for anchor in anchors
        }

    def side(self, tip: str | None) -> Side:
        head = next(key for key in reversed(self.events) if self.anchor[key] == tip)
        lineage = self.lineage(head)
        kept = {None, *lineage}
        leaves = self.events.keys() - self.parent.values()
        discards = tuple(sorted(key for key in leaves if self.anchor[key] not in kept))
        return Side(
            head,
            self.events[head].revision,
            self._run(lineage),
            discards,
            tuple(lineage),
        )

    def _run(self, lineage: list[str]) -> Run | None:
        run = replay(self.events[key] for key in lineage)
        if run is None or run.ending:
            return run
        begun = max(
            n for n, key in enumerate(lineage) if isinstance(self.events[key], Started)
        )
        current = set(lineage[begun:])
        # Whoever started it or took it up did so, even if their branch yielded or their copy came second.
        for event in self.copies:
            takes_it = isinstance(event, Started) or (
                isinstance(event, Resumed) and event.cause == "session"
            )
            if takes_it and self.anchor[event.payload_hash] in current:
                run = shared_with(run, event.actor)
        return run
