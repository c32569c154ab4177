"""Steps 2 and 3 of a read: fold the ledger, then rebuild the markers and the index."""

from contextlib import ExitStack, suppress
from zlib import crc32

import msgspec

from gzhooks import disk
from gzhooks.config.layout import (
    CONFIG,
    GZKIT_CONFIG,
    GZKIT_MANIFEST,
    MARKERS,
    Project,
    control_files,
)
from gzhooks.config.load import load_project
from gzhooks.errors import GzError
from gzhooks.ledger.files import Position, Source, sources
from gzhooks.ledger.fold import LedgerState, fold
from gzhooks.ledger.growth import fold_growth
from gzhooks.pipeline.scope import compile_patterns, compile_scope
from gzhooks.state import marker_files
from gzhooks.state.cache import Stamper, save
from gzhooks.state.index import ActiveRun, Index, Marker, Rules
from gzhooks.state.markers import markers_for
from gzhooks.state.scopes import Briefs, Remembered, current_plan
from gzhooks.state.stamps import Stamp, read_sealed


class _SavedFold(msgspec.Struct):
    """The last fold, for step 2 to go on from."""

    project: Project
    state: LedgerState
    positions: dict[str, Position]
    stamps: dict[str, Stamp] = {}
    briefs: Remembered = {}


def refresh(
    root: str, *, holding_lock: bool = False, from_scratch: bool = False
) -> Index:
    stamper = Stamper(root)
    stamper.add(CONFIG)
    if stamper.add(GZKIT_MANIFEST):
        stamper.add(GZKIT_CONFIG)
    project = load_project(root)
    rules = Rules(
        root,
        stamps=stamper.take(),
        reserved=(".gzkit", MARKERS, project.config.ledger),
        controls=control_files(),
        guarded=compile_patterns(project.config.guarded),
    )
    with ExitStack() as stack:
        # Only the lock's holder writes, so that a slow reader cannot undo a writer's
        # markers. A reader never waits for the lock.
        may_write = holding_lock or _try_lock(project, stack)
        saved = _fold(project, stamper, None if from_scratch else _load(project))
        briefs = Briefs(project, stamper, saved.briefs)
        obpis = map(briefs.scoped, saved.state.unfinished.values())
        active = markers_for(obpis, project.program)
        crcs = _rebuild(project, active, saved.state) if may_write else None
        plan = None
        if project.config.gate == "planned":
            plan = current_plan(briefs, saved.state)
        runs = tuple(_indexed(marker, saved.state) for marker in active)
        index = Index(rules, project, stamper.take(), crcs or {}, runs, plan)
        if may_write:
            saved.briefs = briefs.used
            if not stamper.reliable:
                saved.stamps, saved.briefs = {}, {}
            # A project whose path is not text cannot be encoded, and has no cache.
            with suppress(UnicodeError):
                save(root, "fold", msgspec.msgpack.encode(saved))
                if stamper.reliable and crcs is not None:
                    save(root, "index", msgspec.json.encode(index))
    return index


def _indexed(marker: Marker, state: LedgerState) -> ActiveRun:
    run = state.unfinished[marker.obpi_id].run
    scope = compile_scope(marker.gzhooks.allowed_paths)
    return ActiveRun(marker, scope, run.start.base_commit if run else None)


def _try_lock(project: Project, stack: ExitStack) -> bool:
    try:
        stack.enter_context(disk.locked(project.lock, patience=0))
    except (GzError, OSError):
        return False
    return True


def _load(project: Project) -> _SavedFold | None:
    body = read_sealed(project.root, "fold") or b""
    try:
        saved = msgspec.msgpack.decode(body, type=_SavedFold)
    except msgspec.DecodeError:
        return None
    return saved if saved.project == project else None


def _fold(project: Project, stamper: Stamper, saved: _SavedFold | None) -> _SavedFold:
    for name in project.ledgers:
        stamper.add(name)
    files = sources(project)
    stamps = {source.name: stamper.add(source.name) for source in files}
    if saved is None or not _grow(saved, files, stamps):
        folded = fold(project)
        briefs = saved.briefs if saved else {}
        saved = _SavedFold(project, folded.state, folded.positions, briefs=briefs)
    saved.stamps = stamps
    # Thousands of files are too many to stat. git replaces a file and we touch the
    # folder, so the folder's stamp stands for all but the unfinished OBPIs'.
    watched = {*project.ledgers, *map(project.ledger_for, saved.state.unfinished)}
    for name in stamps.keys() - watched:
        stamper.forget(name)
    return saved


def _grow(saved: _SavedFold, files: list[Source], stamps: dict[str, Stamp]) -> bool:
    """Step 2, which reads only the files whose stamps have changed."""
    unchanged = {
        name
        for name, stamp in stamps.items()
        if stamp and saved.stamps.get(name) == stamp
    }
    return fold_growth(saved.state, saved.positions, files, unchanged)


def _rebuild(
    project: Project, active: list[Marker], state: LedgerState
) -> dict[str, int] | None:
    """The CRC of each marker that now stands, or None if one could not be written."""
    crcs = {}
    all_written = True
    for status in marker_files.survey(project, active, state.known):
        try:
            marker_files.rebuild(project, status)
        except OSError:
            all_written = False
        if status.data and status.state != "orphan":
            crcs[project.path(status.path)] = crc32(status.data)
    return crcs if all_written else None
