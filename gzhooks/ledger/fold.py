"""Computes the state of every OBPI from the ledger, which is called a fold.

`fold` reads the whole ledger in two passes. The scan checks that each line is JSON, but
decodes only five fields. That is enough for most OBPIs, which are an unbroken chain
that ends in a completion or an abort. For the rest it notes where their lines are, and
the second pass fetches and decodes those in full. In a ledger folder, the scan leaves
out the files that are finished by their last line (see finished.py).

`fold_growth` goes on from an earlier fold, and reads only what was appended since. It
gives up wherever a full fold might come to another answer.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import compress, count, groupby
from typing import BinaryIO, NamedTuple

import msgspec
from msgspec import Struct

from gzhooks.errors import GzError
from gzhooks.hints import Program
from gzhooks.ledger.files import (
    LINE_LIMIT,
    PIECE,
    LedgerFiles,
    Position,
    Source,
    list_ledger,
    pieces,
)
from gzhooks.ledger.finished import Ended, count_lines
from gzhooks.ledger.rows import (
    Damage,
    check_hash,
    damaged,
    decode_entry,
    decode_row,
    is_chained,
    parse_line,
)
from gzhooks.pipeline import followed
from gzhooks.pipeline.events import KIND_PREFIX, KINDS, Entry, Event, Resumed, Started
from gzhooks.pipeline.followed import Row, emitted_trails, finish, follow
from gzhooks.pipeline.history import History, trace
from gzhooks.pipeline.slugs import names_for, slug
from gzhooks.pipeline.state import ENDINGS, Obpi, extend
from gzhooks.project.layout import Project

# The rows that can bear on a run.
RELEVANT = KINDS | followed.GZKIT_KINDS
# A line's address is its piece's number and its index there, in one integer: there can
# be a million.
_LINES_PER_PIECE = 1 << 20
# Past this much new text, the full fold's faster parser wins.
_MOST_NEW_BYTES = 1024 * 1024


class _RowHeader(msgspec.Struct, gc=False):
    """The fields of a row that place it in its OBPI's chain."""

    event: str = ""
    id: str = ""
    revision: int = 0
    prev: str | None = None
    payload_hash: str | None = None


_HEADERS = msgspec.json.Decoder(_RowHeader)
_BLANK = _RowHeader()


class _LedgerMoved(Exception):
    """A file was rewritten between the scan and the fetch."""


class _Span(NamedTuple):
    """Where one piece of a file lies."""

    source: Source
    start: Position
    end: Position
    first_line: int


class _Scan:
    """The first pass of a fold, which notes where each line that matters lies."""

    def __init__(self, program: Program) -> None:
        self.positions: dict[str, Position] = {}
        # Each OBPI's last event, and the OBPIs whose lines are no unbroken chain.
        self.last: dict[str, _RowHeader] = {}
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

    def read(self, source: Source) -> None:
        position, number = Position(), 1
        with source.open() as file:
            for data in pieces(file):
                piece = _Span(source, position, position.after(data), number)
                headers = self._headers(piece, data)
                self._note(headers, piece, data)
                self._pieces.append(piece)
                position, number = piece.end, number + len(headers)
        self.positions[source.name] = position

    def _headers(self, piece: _Span, data: bytes) -> list[_RowHeader]:
        """The header of each line in a piece."""
        try:
            headers = _HEADERS.decode_lines(data)
        except (ValueError, RecursionError):
            headers = []
        # `decode_lines` skips blank lines and takes two objects on one, so the count
        # must agree.
        is_plain = data.endswith(b"\n") and len(data) <= LINE_LIMIT
        if is_plain and len(headers) == count_lines(data):
            return headers
        lines = data.removesuffix(b"\n").split(b"\n")
        return [self._header(piece, index, line) for index, line in enumerate(lines)]

    def _header(self, piece: _Span, index: int, line: bytes) -> _RowHeader:
        with self._naming_line(piece, index):
            row = decode_row(line)
            if row is None:
                return _BLANK
            if not is_chained(row):
                return _RowHeader(row.text("event"))
            event = decode_entry(row).event
        return _RowHeader(
            event.kind, event.id, event.revision, event.prev, event.payload_hash
        )

    def _note(self, headers: list[_RowHeader], piece: _Span, data: bytes) -> None:
        """Remember the address of each line that can bear on a run."""
        first_address = len(self._pieces) * _LINES_PER_PIECE
        # Most lines are other tools', and this passes them faster than a loop would.
        may_matter = [each.payload_hash or each.event in RELEVANT for each in headers]
        for index in compress(count(), may_matter):
            address, header = first_address + index, headers[index]
            if header.event in followed.GZKIT_KINDS:
                self.gzkit.append(address)
                self.launched |= header.event == followed.GZKIT_LAUNCH
            elif header.payload_hash is None:
                self.emitted.append(address)
            elif header.event in KINDS or self._is_newer(header, piece, index, data):
                before = self.last.get(header.id, _BLANK)
                if (
                    header.prev != before.payload_hash
                    or header.revision != before.revision + 1
                ):
                    self.irregular.add(header.id)
                if header.event == "pipeline-resumed" and before.event in ENDINGS:
                    # A second attestation follows the ending, and does not undo it.
                    header.event = before.event
                self.last[header.id] = header
                self.chained.setdefault(header.id, []).append(address)

    def _is_newer(
        self, header: _RowHeader, piece: _Span, index: int, data: bytes
    ) -> bool:
        """Whether the line is a newer version's event, and not another tool's row."""
        if not header.event.startswith(KIND_PREFIX):
            return False
        line = data.split(b"\n")[index]
        return self._header(piece, index, line).payload_hash is not None

    def fetch(self, addresses: Iterable[int]) -> Iterator[tuple[str, int, Row]]:
        """The file name, line number and row at each address, in file order."""
        by_piece = groupby(sorted(addresses), lambda each: each // _LINES_PER_PIECE)
        for number, group in by_piece:
            piece = self._pieces[number]
            with piece.source.open() as file:
                file.seek(piece.start.offset)
                data = file.read(piece.end.offset - piece.start.offset)
            if piece.start.after(data) != piece.end:
                raise _LedgerMoved
            lines = data.split(b"\n")
            for index in (address % _LINES_PER_PIECE for address in group):
                with self._naming_line(piece, index):
                    row = decode_row(lines[index])
                    if row is None:
                        raise Damage(
                            "a row near here shares its line, or spans several"
                        )
                yield piece.source.name, piece.first_line + index, row

    @contextmanager
    def _naming_line(self, piece: _Span, index: int) -> Iterator[None]:
        """Turn `Damage` into an error that names the file and the line."""
        try:
            yield
        except Damage as damage:
            number = piece.first_line + index
            raise damaged(piece.source.name, number, damage, self._program) from None


class LedgerState(Struct):
    """Each OBPI's state: in full if it is unfinished, and otherwise only its end."""

    unfinished: dict[str, Obpi] = {}
    ended: dict[str, Ended] = {}
    # OBPIs with a fork, a gap or another tool's rows, whose next event needs a full
    # fold.
    irregular: set[str] = set()
    # OBPIs that gzkit's rows show as finished, and ids that they renamed.
    retired: frozenset[str] = frozenset()
    renamed: dict[str, str] = {}

    def put(self, obpi: Obpi) -> None:
        self.unfinished.pop(obpi.id, None)
        self.ended.pop(obpi.id, None)
        if obpi.unfinished:
            self.unfinished[obpi.id] = obpi
        else:
            ending = obpi.run.ending if obpi.run else None
            self.ended[obpi.id] = Ended(obpi.head, obpi.revision, ending)

    @property
    def ids(self) -> list[str]:
        return [*self.unfinished, *self.ended]

    def name_of(self, obpi_id: str) -> str:
        """The OBPI's name in messages: its slug, unless that could mean another.

        A slug means an unfinished run before any other.
        """
        rivals = self.unfinished if obpi_id in self.unfinished else self.ids
        own = slug(obpi_id)
        alike = (each for each in rivals if each.lower().endswith(own))
        return names_for([obpi_id, *alike])[obpi_id]

    @property
    def finished(self) -> set[str]:
        """The OBPIs that a run completed, or that gzkit has finished."""
        completed = {key for key in self.ended if self.ended[key].ending == "completed"}
        return completed | self.retired

    @property
    def known(self) -> set[str]:
        """Every id, present or given up, of an OBPI that has had a run."""
        present = set(self.ids)
        return present | {old for old, new in self.renamed.items() if new in present}


class Fold(Struct):
    """The result of a fold: the state, and how much of each scanned file was read."""

    state: LedgerState
    positions: dict[str, Position]
    # In full: the unfinished OBPIs, the irregular ones and those that were asked for.
    histories: dict[str, History]

    def history(self, obpi_id: str) -> History:
        """The history of an OBPI that was asked for: empty if it has no events."""
        return self.histories.get(obpi_id) or History(Obpi(obpi_id))


def fold(
    project: Project,
    want: Collection[str] | None = (),
    files: Callable[[], LedgerFiles] | None = None,
) -> Fold:
    """Compute the state from the whole ledger.

    `want` names the OBPIs whose history is needed too, or is None for all of them.
    What `files` gives is read in place of the files on disk.
    """
    for _ in range(5):
        try:
            return _fold(project, files() if files else list_ledger(project), want)
        except (_LedgerMoved, FileNotFoundError):
            continue  # git replaced a file under us.
    message = "The ledger keeps changing while it is read."
    raise GzError("LEDGER_BUSY", message, "Let git finish, then try again.")


def read_all(project: Project) -> dict[str, History]:
    """The history of every OBPI, by its id."""
    return fold(project, None).histories


def _fold(project: Project, files: LedgerFiles, want: Collection[str] | None) -> Fold:
    scan = _Scan(project.program)
    for name in files.others:
        scan.read(files.source(name))

    def rows(addresses: Iterable[int]) -> list[Row]:
        return [row for _, _, row in scan.fetch(addresses)]

    # Without a launch, gzkit's rows only say which OBPIs are finished.
    asks_what_is_finished = project.gzkit_ledger or project.config.gate == "planned"
    gzkit_matters = scan.launched or asks_what_is_finished
    record = followed.read_gzkit(rows(scan.gzkit) if gzkit_matters else [])
    trails = [*emitted_trails(rows(scan.emitted)).items(), *record.trails.items()]
    state = LedgerState(retired=frozenset(record.finished), renamed=record.renamed)
    state.ended = dict(files.finished)
    followed_ids = {obpi_id for obpi_id, _ in trails}
    # Rows in another file can bear on an OBPI whose own file is finished.
    named = {*scan.last, *followed_ids, *(files.finished if want is None else want)}
    for obpi_id in sorted(named & files.finished.keys()):
        scan.read(files.source(project.ledger_for(obpi_id)))

    needed = scan.irregular | followed_ids
    for obpi_id, last in scan.last.items():
        if last.event not in ENDINGS or want is None or obpi_id in want:
            needed.add(obpi_id)
        else:
            ending = ENDINGS[last.event]
            state.ended[obpi_id] = Ended(last.payload_hash, last.revision, ending)

    histories = _histories(project, scan, needed, check_all=want is None)
    for obpi_id, trail in trails:
        histories[obpi_id] = follow(histories[obpi_id], trail)
    for obpi_id, history in histories.items():
        history = finish(history, record.finished)
        histories[obpi_id] = history
        state.put(history.obpi)
        if not history.linear:
            state.irregular.add(obpi_id)
    return Fold(state, scan.positions, histories)


def _histories(
    project: Project, scan: _Scan, needed: set[str], check_all: bool
) -> dict[str, History]:
    entries: dict[str, list[Entry]] = {obpi_id: [] for obpi_id in sorted(needed)}
    edited: dict[str, GzError] = {}
    addresses = [address for key in needed for address in scan.chained.get(key, ())]
    for name, number, row in scan.fetch(addresses):
        try:
            entry = decode_entry(row)
        except Damage as damage:
            raise damaged(name, number, damage, project.program) from None
        entries[entry.event.id].append(entry)
        try:
            check_hash(row)
        except Damage as damage:
            error = damaged(name, number, damage, project.program)
            edited.setdefault(entry.event.id, error)
    histories = {obpi_id: trace(obpi_id, found) for obpi_id, found in entries.items()}
    # A finished run opens nothing, and whether it was fetched depends on line order:
    # the answer must not.
    for obpi_id, error in edited.items():
        if check_all or histories[obpi_id].obpi.unfinished:
            raise error
    return histories


def fold_growth(
    state: LedgerState,
    positions: dict[str, Position],
    files: list[Source],
    unchanged: Collection[str],
) -> bool:
    """Bring `state` and `positions` up to date with the appended lines, in place.

    Returns False if only a full fold can tell. Both may then be half updated, and the
    caller must discard them.
    """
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
    """Apply the event if it simply extends its OBPI's chain. False otherwise."""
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
