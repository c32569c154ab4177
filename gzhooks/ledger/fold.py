"""The state of every OBPI, from the whole ledger."""

from collections.abc import Collection, Iterable

from msgspec import Struct

from gzhooks.config.layout import Project
from gzhooks.errors import GzError
from gzhooks.ledger.files import Position, Source, sources
from gzhooks.ledger.rows import Damage, check_hash, damaged, decode_entry
from gzhooks.ledger.scan import LedgerMoved, Scan
from gzhooks.pipeline import gzkit
from gzhooks.pipeline.events import Entry
from gzhooks.pipeline.followed import Row, emitted_trails, finish, follow
from gzhooks.pipeline.history import History, trace
from gzhooks.pipeline.state import ENDINGS, Ending, Obpi


class Ended(Struct, frozen=True, array_like=True, gc=False):
    """All that is kept of an OBPI with no unfinished run."""

    head: str | None
    revision: int
    ending: Ending | None


class LedgerState(Struct):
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
    state: LedgerState
    positions: dict[str, Position]
    # In full: the unfinished OBPIs, the irregular ones and those that were asked for.
    histories: dict[str, History]

    def history(self, obpi_id: str) -> History:
        """That of an OBPI that was asked for, even if it has no events."""
        return self.histories.get(obpi_id) or History(Obpi(obpi_id))


def fold(
    project: Project,
    want: Collection[str] | None = (),
    files: list[Source] | None = None,
) -> Fold:
    """`want` names the OBPIs whose history is needed, None for all.

    `files` stands in for those on disk.
    """
    for _ in range(5):
        try:
            scan = Scan(sources(project) if files is None else files, project.program)
            return _fold(project, scan, want)
        except (LedgerMoved, FileNotFoundError):
            continue  # git replaced a file under us.
    raise GzError(
        "LEDGER_BUSY",
        "The ledger keeps changing while it is read.",
        "Let git finish, then try again.",
    )


def read_all(project: Project) -> dict[str, History]:
    return fold(project, None).histories


def _fold(project: Project, scan: Scan, want: Collection[str] | None) -> Fold:
    def rows(addresses: Iterable[int]) -> list[Row]:
        return [row for _, _, row in scan.fetch(addresses)]

    # Without a launch, gzkit's rows only say which OBPIs are finished.
    asks_what_is_finished = project.gzkit_ledger or project.config.gate == "planned"
    gzkit_matters = scan.launched or asks_what_is_finished
    record = gzkit.read(rows(scan.gzkit) if gzkit_matters else [])
    trails = [*emitted_trails(rows(scan.emitted)).items(), *record.trails.items()]
    state = LedgerState(retired=frozenset(record.finished), renamed=record.renamed)
    needed = scan.irregular | {obpi_id for obpi_id, _ in trails}
    for obpi_id, last in scan.last.items():
        if last.event not in ENDINGS or want is None or obpi_id in want:
            needed.add(obpi_id)
        else:
            state.ended[obpi_id] = Ended(
                last.payload_hash, last.revision, ENDINGS[last.event]
            )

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
    project: Project, scan: Scan, needed: set[str], check_all: bool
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
            edited.setdefault(
                entry.event.id, damaged(name, number, damage, project.program)
            )
    histories = {obpi_id: trace(obpi_id, found) for obpi_id, found in entries.items()}
    # A finished run opens nothing, and whether it was fetched depends on line order:
    # the answer must not.
    for obpi_id, error in edited.items():
        if check_all or histories[obpi_id].obpi.unfinished:
            raise error
    return histories
