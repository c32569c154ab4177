"""Builds one OBPI's history from its events, in any order and with any repeats.

Events form a tree through `prev`. Taking a run up and settling a conflict are
*neutral*: they move no run, so they cannot be a side of a conflict. An event's *anchor*
is itself or, if it is neutral, its nearest ancestor that is not. The anchors that
nothing builds on are the *tips*. One live tip is the state; several are a conflict.

A history also says which runs were completed, and who attested them.
"""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from gzhooks.pipeline.events import Entry, Event, Evidence, Resumed, StageCompleted
from gzhooks.pipeline.state import ENDINGS, Obpi, Run, Side, evolve, replay, shared_with


class History(Struct, frozen=True):
    """An OBPI's state, with the events behind it."""

    obpi: Obpi
    # Every distinct event, by revision.
    entries: tuple[Entry, ...] = ()
    # Those that lead to the state, oldest first. The rest are neutral events on
    # another branch, or were discarded, or are in conflict.
    path: tuple[Entry, ...] = ()
    # What other tools recorded, as events without a chain.
    followed: tuple[Event, ...] = ()

    @property
    def linear(self) -> bool:
        """True if an event on the head can be folded without the earlier ones."""
        is_one_chain = len(self.path) == len(self.entries) and not self.obpi.missing
        return is_one_chain and not self.followed


class Attestation(Struct, frozen=True):
    """One human's attestation, and the verification that it is about."""

    evidence: Evidence
    verification: StageCompleted
    event_id: str = ""
    is_second: bool = False


def trace(obpi_id: str, copies: Iterable[Entry]) -> History:
    """The history that the entries add up to."""
    ordered = sorted(copies, key=lambda entry: (entry.event.ts, entry.line))
    if not ordered:
        return History(Obpi(obpi_id))
    # Of the lines with one hash, the earliest is the event.
    entries: dict[str, Entry] = {}
    for entry in ordered:
        entries.setdefault(entry.event.payload_hash, entry)
    tree = _Tree(
        events=[entry.event for entry in entries.values()],
        copies=[entry.event for entry in ordered],
    )
    sides = sorted(map(tree.side, tree.live_tips()), key=_preference, reverse=True)
    first = sides[0]
    obpi = Obpi(obpi_id, first.run, first.head, first.revision, missing=tree.missing)
    if len(sides) > 1:
        highest = max(event.revision for event in tree.events.values())
        obpi = replace(obpi, revision=highest, sides=tuple(sides))
    return History(
        obpi,
        entries=tuple(entries[key] for key in tree.events),
        path=tuple(entries[key] for key in first.lineage),
    )


def _preference(side: Side) -> tuple[bool, bool, int, str]:
    """The sort key of a conflict's sides. The highest gives the OBPI's state."""
    completed = side.run is not None and side.run.ending == "completed"
    return completed, side.run is not None, side.revision, side.head


def _neutral(event: Event) -> bool:
    return isinstance(event, Resumed) and event.cause != "unblocked"


class _Tree:
    """An OBPI's events, with the parent and the anchor of each, by hash."""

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
                # A cherry-pick or revert left a gap: go on from the event before it.
                missing.add(parent)
                earlier = [each for each in ordered if each.revision < event.revision]
                parent = earlier[-1].payload_hash if earlier else None
            self.parent[key] = parent
            self.anchor[key] = self.anchor[parent] if _neutral(event) else key
        self.missing = tuple(sorted(missing))

    def lineage(self, key: str | None) -> list[str]:
        """The hashes from the first event to this one."""
        keys = []
        while key is not None:
            keys.append(key)
            key = self.parent[key]
        return keys[::-1]

    def live_tips(self) -> list[str | None]:
        """The tips that no resolution discards."""
        anchors = [key for key in self.events if self.anchor[key] == key]
        built_on = {self.anchor[self.parent[key]] for key in anchors}
        tips: list[str | None] = [key for key in anchors if key not in built_on]
        if not tips:
            return [None]  # Every event is neutral.
        discarded = self._discarded()
        live = [tip for tip in tips if discarded.isdisjoint(self.lineage(tip))]
        # Opposite resolutions discard every side, which leaves the conflict open.
        return live or tips

    def _discarded(self) -> set[str | None]:
        """The anchors that resolutions discard, unless those were discarded in turn."""
        losers: dict[str, set[str | None]] = {}
        overruled: set[str] = set()
        for key, event in self.events.items():
            if not (isinstance(event, Resumed) and event.cause == "resolved"):
                continue
            kept = {None, *self.lineage(key)}
            losers[key] = set()
            for head in event.discards:
                if self.anchor.get(head) in kept:
                    continue  # It is on the kept side, or not in this ledger.
                losers[key].add(self.anchor[head])
                lineage = self.lineage(head)
                overruled |= {lost for lost in lineage if self.anchor[lost] not in kept}
        discarded: set[str | None] = set()
        for key in losers.keys() - overruled:
            discarded |= losers[key]
        return discarded

    def side(self, tip: str | None) -> Side:
        """The branch that ends at the tip, with the neutral events that follow it."""
        head = next(key for key in reversed(self.events) if self.anchor[key] == tip)
        lineage = self.lineage(head)
        kept = {None, *lineage}
        leaves = self.events.keys() - self.parent.values()
        discards = tuple(sorted(key for key in leaves if self.anchor[key] not in kept))
        run = self._run(lineage)
        return Side(head, self.events[head].revision, run, discards, tuple(lineage))

    def _run(self, lineage: list[str]) -> Run | None:
        """The latest run on the lineage, with all of its owners."""
        run = replay(self.events[key] for key in lineage)
        if run is None or run.ending:
            return run
        of_this_run = set()
        for key in reversed(lineage):
            of_this_run.add(key)
            if self.events[key].begins_run:
                break
        # Whoever started it or took it up owns it, even if their event is on another
        # branch or their copy came second.
        for event in self.copies:
            takes_it_up = isinstance(event, Resumed) and event.cause == "session"
            if not (takes_it_up or event.begins_run):
                continue
            if self.anchor[event.payload_hash] in of_this_run:
                run = shared_with(run, event.actor)
        return run


def verifications(
    history: History, *, this_run: bool = False
) -> Iterator[StageCompleted]:
    """The OBPI's verifications, passed or failed, newest first."""
    for entry in reversed(history.path):
        if this_run and entry.event.begins_run:
            return
        if isinstance(entry.event, StageCompleted) and entry.event.stage == "verify":
            yield entry.event


def second_attestation(event: Event) -> Evidence | None:
    """What the event attests, if it is a second attestation."""
    if isinstance(event, Resumed) and event.cause == "session":
        return event.evidence
    return None


def second_attestations_of(
    run: Run, entries: Iterable[Entry]
) -> Iterator[tuple[Event, Evidence]]:
    """The event and the evidence of each second attestation of the run.

    `entries` are all of the OBPI's, since one may come long after its run, and two
    reviewers' events are siblings.
    """
    verified = run.verification.payload_hash if run.verification else ""
    for entry in entries:
        evidence = second_attestation(entry.event)
        if evidence and evidence.verification == verified:
            yield entry.event, evidence


def attestations_of(run: Run, entries: Iterable[Entry]) -> list[Attestation]:
    """The run's human attestations: the first, and then any second ones."""
    verification, first = run.verification, run.attestation
    if not (run.attested and verification and first):
        return []
    found = []
    if first.evidence.attestation == "human":
        found.append(Attestation(first.evidence, verification, first.event_id))
    for event, second in second_attestations_of(run, entries):
        found.append(Attestation(second, verification, event.event_id, is_second=True))
    return found


def completes(event: Event) -> bool:
    """True if the event's name says that it completes a run.

    The type would not tell, for an event from a newer version.
    """
    return ENDINGS.get(event.kind) == "completed"


def completions(history: History) -> Iterator[tuple[Event, Run]]:
    """Each event that completes a run, on any side of a conflict, with that run."""
    events = {entry.event.payload_hash: entry.event for entry in history.entries}
    lineages = [side.lineage for side in history.obpi.sides]
    path = tuple(entry.event.payload_hash for entry in history.path)
    seen = set()
    for lineage in lineages or [path]:
        run = None
        for key in lineage:
            was_active = run is None or not run.ending or run.needs_upgrade
            run = evolve(run, events[key])
            if run and was_active and completes(events[key]) and key not in seen:
                seen.add(key)
                yield events[key], run
