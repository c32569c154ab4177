"""Step 2 of a read: fold only what was appended, where a full fold is sure to agree."""

from collections.abc import Collection
from typing import BinaryIO

from gzhooks.ledger.files import PIECE, Position, Source, pieces
from gzhooks.ledger.fold import LedgerState
from gzhooks.ledger.rows import Damage, parse_line
from gzhooks.ledger.scan import RELEVANT
from gzhooks.pipeline.events import Entry, Event, Resumed, Started
from gzhooks.pipeline.state import Obpi, extend

# Past this much new text, the full fold's faster parser wins.
_MOST_NEW_BYTES = 1024 * 1024


def fold_growth(
    state: LedgerState,
    positions: dict[str, Position],
    files: list[Source],
    unchanged: Collection[str],
) -> bool:
    """Bring `state` and `positions` up to date, in place.

    Returns False if only a full fold can tell. Both may then be half updated, and the
    caller must discard them.
    """
    if positions.keys() - {source.name for source in files}:
        return False
    allowance = _MOST_NEW_BYTES
    for source in files:
        if source.name in unchanged:
            continue
        position = positions.get(source.name, Position())
        try:
            with source.open() as file:
                if not _starts_with(file, position):
                    return False
                for data in pieces(file):
                    allowance -= len(data)
                    if allowance < 0:
                        return False
                    if not all(_fold_line(state, line) for line in data.split(b"\n")):
                        return False
                    position = position.after(data)
        except (Damage, FileNotFoundError):
            return False
        positions[source.name] = position
    return True


def _starts_with(file: BinaryIO, known: Position) -> bool:
    """Whether the file begins with the known bytes, and then with a line of its own."""
    position, data = Position(), b"\n"
    while position.offset < known.offset:
        data = file.read(min(PIECE, known.offset - position.offset))
        if not data:
            break
        position = position.after(data)
    if position != known:
        return False
    following = file.read(1)
    file.seek(known.offset)
    return data.endswith(b"\n") or following in (b"", b"\n")


def _fold_line(state: LedgerState, line: bytes) -> bool:
    parsed = parse_line(line)
    if isinstance(parsed, Entry):
        return _fold_event(state, parsed.event)
    return parsed is None or parsed.text("event") not in RELEVANT


def _fold_event(state: LedgerState, event: Event) -> bool:
    obpi = state.unfinished.get(event.id)
    # Reopening a finished OBPI takes a full fold, which checks the hashes of its
    # earlier events.
    if obpi is None and isinstance(event, Started) and event.id not in state.ended:
        obpi = Obpi(event.id)
    if obpi is None or event.id in state.irregular:
        return False
    if isinstance(event, Resumed) and event.discards:
        return False
    if (event.prev, event.revision) != (obpi.head, obpi.revision + 1):
        return False
    state.put(extend(obpi, event))
    return True
