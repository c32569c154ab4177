"""The first pass of a full fold. It checks that each line is JSON, but decodes little.

Most OBPIs are an unbroken chain that ends in a completion or an abort, and that is all
there is to know about them. For the rest, the scan remembers where their lines are, so
that they can be fetched.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import compress, count, groupby
from typing import NamedTuple

import msgspec

from gzhooks.hints import Program
from gzhooks.ledger.files import LINE_LIMIT, Position, Source, pieces
from gzhooks.ledger.rows import Damage, damaged, decode_entry, decode_row, is_chained
from gzhooks.pipeline import gzkit
from gzhooks.pipeline.events import KIND_PREFIX, KINDS
from gzhooks.pipeline.followed import Row
from gzhooks.pipeline.state import ENDINGS

# The rows that can bear on a run.
RELEVANT = KINDS | gzkit.KINDS
# A line's address is its piece's number and its index there, in one integer: there can
# be a million.
_LINES_PER_PIECE = 1 << 20


class Link(msgspec.Struct, gc=False):
    """The fields of a row that place it in its OBPI's chain."""

    event: str = ""
    id: str = ""
    revision: int = 0
    prev: str | None = None
    payload_hash: str | None = None


_LINKS = msgspec.json.Decoder(Link)
_BLANK = Link()


class LedgerMoved(Exception):
    """A file was rewritten between the scan and the fetch."""


class _Span(NamedTuple):
    """Where one piece of a file lies."""

    source: Source
    start: Position
    end: Position
    first_line: int


class Scan:
    def __init__(self, sources: Iterable[Source], program: Program) -> None:
        self.positions: dict[str, Position] = {}
        # Each OBPI's last event, and the OBPIs whose lines are no unbroken chain.
        self.last: dict[str, Link] = {}
        self.irregular: set[str] = set()
        # The addresses of our events, by OBPI; of the `pipeline-*` rows that have no
        # hash; and of gzkit's rows.
        self.chained: dict[str, list[int]] = {}
        self.emitted: list[int] = []
        self.gzkit: list[int] = []
        # Whether gzkit has launched any run.
        self.launched = False
        self._pieces: list[_Span] = []
        self._program = program
        for source in sources:
            self._read(source)

    def _read(self, source: Source) -> None:
        position, number = Position(), 1
        with source.open() as file:
            for data in pieces(file):
                piece = _Span(source, position, position.after(data), number)
                links = self._links(piece, data)
                self._note(links, piece, data)
                self._pieces.append(piece)
                position, number = piece.end, number + len(links)
        self.positions[source.name] = position

    def _links(self, piece: _Span, data: bytes) -> list[Link]:
        """One link for each line."""
        try:
            links = _LINKS.decode_lines(data)
        except (ValueError, RecursionError):
            links = []
        # `decode_lines` skips blank lines and takes two objects on one, so the count
        # must agree.
        # `replace` finds newlines five times as fast as `count` does.
        newlines = len(data) - len(data.replace(b"\n", b""))
        if len(links) == newlines and data.endswith(b"\n") and len(data) <= LINE_LIMIT:
            return links
        lines = data.removesuffix(b"\n").split(b"\n")
        return [self._link(piece, index, line) for index, line in enumerate(lines)]

    def _link(self, piece: _Span, index: int, line: bytes) -> Link:
        with self._blaming(piece, index):
            row = decode_row(line)
            if row is None:
                return _BLANK
            if not is_chained(row):
                return Link(row.text("event"))
            event = decode_entry(row).event
        return Link(
            event.kind, event.id, event.revision, event.prev, event.payload_hash
        )

    def _note(self, links: list[Link], piece: _Span, data: bytes) -> None:
        """Remember the address of each line that can bear on a run."""
        first_address = len(self._pieces) * _LINES_PER_PIECE
        # Most lines are other tools', and this passes them faster than a loop would.
        may_matter = [link.payload_hash or link.event in RELEVANT for link in links]
        for index in compress(count(), may_matter):
            address, link = first_address + index, links[index]
            if link.event in gzkit.KINDS:
                self.gzkit.append(address)
                self.launched |= link.event == gzkit.LAUNCH
            elif link.payload_hash is None:
                self.emitted.append(address)
            elif link.event in KINDS or self._is_newer(link, piece, index, data):
                before = self.last.get(link.id, _BLANK)
                if (
                    link.prev != before.payload_hash
                    or link.revision != before.revision + 1
                ):
                    self.irregular.add(link.id)
                if link.event == "pipeline-resumed" and before.event in ENDINGS:
                    # A second attestation follows the ending, and leaves it standing.
                    link.event = before.event
                self.last[link.id] = link
                self.chained.setdefault(link.id, []).append(address)

    def _is_newer(self, link: Link, piece: _Span, index: int, data: bytes) -> bool:
        """Only the whole line tells a newer version's event from another tool's row."""
        if not link.event.startswith(KIND_PREFIX):
            return False
        line = data.split(b"\n")[index]
        return self._link(piece, index, line).payload_hash is not None

    def fetch(self, addresses: Iterable[int]) -> Iterator[tuple[str, int, Row]]:
        """The file name, line number and row at each address, in file order."""
        by_piece = groupby(sorted(addresses), lambda each: each // _LINES_PER_PIECE)
        for number, group in by_piece:
            piece = self._pieces[number]
            with piece.source.open() as file:
                file.seek(piece.start.offset)
                data = file.read(piece.end.offset - piece.start.offset)
            if piece.start.after(data) != piece.end:
                raise LedgerMoved
            lines = data.split(b"\n")
            for index in (address % _LINES_PER_PIECE for address in group):
                with self._blaming(piece, index):
                    row = decode_row(lines[index])
                    if row is None:
                        raise Damage(
                            "a row near here shares its line, or spans several"
                        )
                yield piece.source.name, piece.first_line + index, row

    @contextmanager
    def _blaming(self, piece: _Span, index: int) -> Iterator[None]:
        try:
            yield
        except Damage as damage:
            raise damaged(
                piece.source.name, piece.first_line + index, damage, self._program
            ) from None
