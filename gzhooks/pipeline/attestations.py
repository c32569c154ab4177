"""Who attested a run: at its ceremony, and with a second attestation afterwards."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from gzhooks.pipeline.events import Entry, Event, Evidence, Resumed, StageCompleted
from gzhooks.pipeline.history import History
from gzhooks.pipeline.state import ENDINGS, Run, evolve


class Attestation(Struct, frozen=True):
    """One human's word, and the verification that it is about."""

    word: Evidence
    verification: StageCompleted
    event_id: str = ""
    is_second: bool = False


def second_word(event: Event) -> Evidence | None:
    """What the event attests, if it is a second attestation."""
    if isinstance(event, Resumed) and event.cause == "session":
        return event.evidence
    return None


def seconds_of(run: Run, entries: Iterable[Entry]) -> Iterator[tuple[Event, Evidence]]:
    """Each second attestation of the run, with its word.

    `entries` are all of the OBPI's, since one may come long after its run, and two
    reviewers' events are siblings.
    """
    verified = run.verification.payload_hash if run.verification else ""
    for entry in entries:
        word = second_word(entry.event)
        if word and word.verification == verified:
            yield entry.event, word


def attestations_of(run: Run, entries: Iterable[Entry]) -> list[Attestation]:
    """The ceremony's, if a human gave it, and then those of `seconds_of`."""
    verification, ceremony = run.verification, run.attestation
    if not (run.attested and verification and ceremony):
        return []
    found = []
    if ceremony.evidence.attestation == "human":
        found.append(Attestation(ceremony.evidence, verification, ceremony.event_id))
    for event, word in seconds_of(run, entries):
        found.append(Attestation(word, verification, event.event_id, is_second=True))
    return found


def completes(event: Event) -> bool:
    """This goes by name, since an event from a newer version can complete a run too."""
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
