"""Steps 2 and 3 of a read: fold the ledger, then rebuild the markers and the index from it."""

from contextlib import ExitStack, suppress
from zlib import crc32

import msgspec

from gzhooks import disk
from gzhooks.config.layout import CONFIG, GZKIT_CONFIG, GZKIT_MANIFEST, Project
from gzhooks.config.load import load_project
from gzhooks.errors import GzError
from gzhooks.ledger.files import Position, sources
from gzhooks.ledger.fold import LedgerState, fold
from gzhooks.ledger.growth import fold_growth
from gzhooks.pipeline.scope import compile_patterns, compile_scope
from gzhooks.state import marker_files
from gzhooks.state.cache import Watch, save
from gzhooks.state.index import Active, Index, Marker, Rules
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
    watch = Watch(root)
    watch.add(CONFIG)
    if watch.add(GZKIT_MANIFEST):
        watch.add(GZKIT_CONFIG)
    project = load_project(root)
    rules = Rules(
        root,
        watch.take(),
        project.config.ledger,
        compile_patterns(project.config.guarded),
    )
    with ExitStack() as stack:
        # Only the lock's holder writes, so that a slow reader cannot undo a writer's markers.
        # A reader never waits for it.
        with suppress(GzError, OSError):
            if not holding_lock:
                stack.enter_context(disk.locked(project.lock, patience=0))
            holding_lock = True
        saved = _fold(project, watch, None if from_scratch else _load(project))
        briefs = Briefs(project, watch, saved.briefs)
        active = markers_for(
            map(briefs.scoped, saved.state.unfinished.values()), project.program
        )
        crcs = _rebuild(project, active, saved.state) if holding_lock else None
        plan = (
            current_plan(briefs, saved.state)
            if project.config.gate == "planned"
            else None
        )
        runs = tuple(
            Active(marker, compile_scope(marker.gzhooks.allowed_paths))
            for marker in active
        )
        index = Index(rules, project, watch.take(), crcs or {}, runs, plan)
        if holding_lock:
            saved.stamps, saved.briefs = (
                (saved.stamps, briefs.used) if watch.reliable else ({}, {})
            )
            with suppress(UnicodeError):  # The project's path is not text.
                save(root, "fold", msgspec.msgpack.encode(saved))
                if watch.reliable and crcs is not None:
                    save(root, "index", msgspec.json.encode(index))
    return index


def _load(project: Project) -> _SavedFold | None:
    try:
        saved = msgspec.msgpack.decode(
            read_sealed(project.root, "fold") or b"", type=_SavedFold
        )
    except msgspec.DecodeError:
        return None
    return saved if saved.project == project else None


def _fold(project: Project, watch: Watch, saved: _SavedFold | None) -> _SavedFold:
    for name in project.ledgers:
        watch.add(name)
    files = sources(project)
    stamps = {source.name: watch.add(source.name) for source in files}
    unchanged = {
        name
        for name in stamps
        if saved and stamps[name] and saved.stamps.get(name) == stamps[name]
    }
    if saved is None or not fold_growth(saved.state, saved.positions, files, unchanged):
        folded = fold(project)
        saved = _SavedFold(
            project,
            folded.state,
            folded.positions,
            briefs=saved.briefs if saved else {},
        )
    saved.stamps = stamps
    # Thousands of files are too many to stat. git replaces a file and we touch the folder, so the
    # folder's stamp stands for all but the unfinished OBPIs'.
    for name in stamps.keys() - {
        *project.ledgers,
        *map(project.ledger_for, saved.state.unfinished),
    }:
        watch.forget(name)
    return saved


def _rebuild(
    project: Project, active: list[Marker], state: LedgerState
) -> dict[str, int] | None:
    """The CRC of each marker that now stands, or None if one could not be written."""
    crcs: dict[str, int] | None = {}
    for finding in marker_files.survey(project, active, state.known):
        try:
            marker_files.rebuild(project, finding)
        except OSError:
            crcs = None
        if crcs is not None and finding.data and finding.state != "orphan":
            crcs[project.path(finding.path)] = crc32(finding.data)
    return crcs
