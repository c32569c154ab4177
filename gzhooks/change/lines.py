"""How the ledger's lines differ between two trees, in whatever file and order."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from gzhooks.change.snapshots import Snapshot
from gzhooks.git.versions import Changes, blob_of
from gzhooks.ledger.rows import Damage
from gzhooks.ledger.validate import check_line
from gzhooks.pipeline.events import Entry
from gzhooks.pipeline.followed import Row

# The lines of a run are read again at each commit that adds to it.
read_line = lru_cache(512)(check_line)


class LineChanges(NamedTuple):
    came: list[bytes]
    went: set[bytes]
    # The new blob of each ledger file that differs.
    files: dict[str, str]


class EventChanges(NamedTuple):
    """The same as events, by their hashes. An event can come in several spellings."""

    came: Counter[str]
    went: set[str]


def as_events(lines: LineChanges) -> EventChanges:
    came = Counter(each.event.payload_hash for each in intact_events(lines.came))
    went = {each.event.payload_hash for each in intact_events(lines.went)}
    return EventChanges(came, went)


def compare_ledgers(before: Snapshot, after: Snapshot, diff: Changes) -> LineChanges:
    """`diff` is how the two trees differ."""
    old_files, new_files = _differing_files(before, after, diff)
    added: list[bytes] = []
    removed: set[bytes] = set()
    for name in old_files | new_files:
        old = after.objects.blob(old_files[name]) if name in old_files else b""
        new = after.objects.blob(new_files[name]) if name in new_files else b""
        shared = _shared_lines(old, new)
        added += new[shared:].split(b"\n")
        removed.update(old[shared:].split(b"\n"))
    came = [line for line in added if line and line not in removed]
    return LineChanges(came, removed.difference(added, [b""]), new_files)


def _differing_files(
    before: Snapshot, after: Snapshot, diff: Changes
) -> tuple[dict[str, str], dict[str, str]]:
    """The blobs of the ledger files that differ, as each side has them."""
    if before.project.ledgers != after.project.ledgers:
        # Under another config, the same file need not be part of the other's ledger.
        return before.ledger, after.ledger
    old_files, new_files = {}, {}
    for path in filter(after.holds_events, diff):
        old, new = map(blob_of, diff[path])
        if old:
            old_files[path] = old
        if new:
            new_files[path] = new
    return old_files, new_files


def _shared_lines(old: bytes, new: bytes) -> int:
    """The length of the whole lines with which both begin."""
    view = memoryview(old)
    # The first `known` bytes agree, and no more than `most` can.
    known, most = 0, min(len(old), len(new))
    if new.startswith(view[:most]):
        known = most
    while known < most:
        middle = (known + most + 1) // 2
        if new.startswith(view[known:middle], known):
            known = middle
        else:
            most = middle - 1
    return old.rfind(b"\n", 0, known) + 1


def all_lines(snapshot: Snapshot) -> Iterator[tuple[str, int, bytes]]:
    """Each line with its file and number."""
    for name, oid in snapshot.ledger.items():
        for number, line in enumerate(snapshot.objects.blob(oid).split(b"\n"), 1):
            yield name, number, line


def lines_holding(data: bytes, needle: bytes) -> Iterator[bytes]:
    found = data.find(needle)
    while found >= 0:
        start = data.rfind(b"\n", 0, found) + 1
        end = data.find(b"\n", found)
        if end < 0:
            end = len(data)
        yield data[start:end]
        found = data.find(needle, end)


class LineSearch:
    """`lines_holding`, for one version of a ledger file after another.

    A run's commits come in a row, and each only adds to the file. So a search for the
    same text reads only what is new.
    """

    def __init__(self) -> None:
        self._needle, self._data = b"", b""
        self._found: list[bytes] = []

    def lines_holding(self, data: bytes, needle: bytes) -> list[bytes]:
        is_whole = self._data.endswith(b"\n")
        if not (needle == self._needle and is_whole and data.startswith(self._data)):
            self._needle, self._data, self._found = needle, b"", []
        self._found = [*self._found, *lines_holding(data[len(self._data) :], needle)]
        self._data = data
        return self._found


def intact(lines: Iterable[bytes]) -> Iterator[Entry | Row]:
    """A damaged or edited line is no event, so losing it loses nothing."""
    for line in lines:
        with suppress(Damage):
            parsed = read_line(line)
            if parsed:
                yield parsed


def intact_events(lines: Iterable[bytes]) -> list[Entry]:
    return [parsed for parsed in intact(lines) if isinstance(parsed, Entry)]
