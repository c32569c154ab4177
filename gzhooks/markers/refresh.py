"""Rebuilds the markers and the index from the ledger, when the saved index is stale.

The index also holds two scopes that come from a brief and not from the ledger: a
followed run's, and an audited plan's.
"""

from contextlib import ExitStack, suppress
from zlib import crc32

import msgspec
from msgspec.structs import replace

from gzhooks import disk
from gzhooks.briefs.reader import (
    Brief,
    brief_paths,
    read_brief,
    read_receipt,
    receipt_paths,
)
from gzhooks.errors import GzError
from gzhooks.ledger.files import (
    LedgerFiles,
    Position,
    list_ledger,
    single_files,
    source_on_disk,
)
from gzhooks.ledger.fold import LedgerState, fold, fold_growth
from gzhooks.markers import files
from gzhooks.markers.cache import Stamper, save
from gzhooks.markers.index import ActiveRun, AuditedPlan, Index, Marker, Rules
from gzhooks.markers.stamps import Stamp, read_sealed, stamp
from gzhooks.pipeline import ids
from gzhooks.pipeline.scope import compile_patterns, compile_scope
from gzhooks.pipeline.state import Obpi
from gzhooks.project.config import load_project
from gzhooks.project.layout import (
    CONFIG,
    GZKIT_CONFIG,
    GZKIT_MANIFEST,
    MARKERS,
    PLANS,
    Project,
    control_files,
)

# By OBPI id: a brief, and its stamp when it was read.
_StampedBriefs = dict[str, tuple[Stamp, Brief]]


class _SavedFold(msgspec.Struct):
    """The last fold, kept so that the next one need read only the new lines."""

    project: Project
    state: LedgerState
    positions: dict[str, Position]
    stamps: dict[str, Stamp] = {}
    briefs: _StampedBriefs = {}


class Briefs:
    """Finds briefs, and stamps each file or folder that an answer depends on.

    Parsing one costs more than a whole hook, so those in `known` are used again while
    their stamps match. `used` is the next reader's `known`.
    """

    def __init__(
        self,
        project: Project,
        stamper: Stamper | None = None,
        known: _StampedBriefs | None = None,
    ) -> None:
        self.project = project
        self.used: _StampedBriefs = {}
        self._stamper = stamper
        self._known = known or {}

    def stamp(self, path: str) -> Stamp:
        if self._stamper:
            return self._stamper.add(path)
        return stamp(self.project.path(path))

    def find(self, obpi_id: str) -> list[Brief]:
        """Every brief that the id could name."""
        if obpi_id in self._known:
            then, brief = self._known[obpi_id]
            if then and self.stamp(brief.ref.path) == then:
                self.used[obpi_id] = then, brief
                return [brief]
        paths = brief_paths(self.project, obpi_id)
        if not paths:
            # With no brief to stamp, the folders in which it could appear are stamped.
            paths = brief_paths(self.project, obpi_id, self.stamp)
        found = [(self.stamp(path), read_brief(self.project, path)) for path in paths]
        if len(found) == 1:
            self.used[obpi_id] = found[0]
        return [brief for _, brief in found]

    def scoped(self, obpi: Obpi) -> Obpi:
        """The OBPI, with its brief's scope if another tool drives its run."""
        if obpi.run is None or not obpi.run.followed:
            return obpi
        found = self.find(obpi.id)
        if not found:
            return obpi
        brief = found[0]
        run = replace(obpi.run, allowed_paths=brief.allowed_paths, brief=brief.ref)
        return replace(obpi, run=run)


def refresh(
    root: str, *, holding_lock: bool = False, from_scratch: bool = False
) -> Index:
    """Fold the ledger and return the index. With the lock, write it and the markers.

    With `from_scratch`, the saved fold is ignored.
    """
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
        saved = _fold(project, stamper, None if from_scratch else _load_fold(project))
        briefs = Briefs(project, stamper, saved.briefs)
        obpis = map(briefs.scoped, saved.state.unfinished.values())
        active = files.markers_for(obpis, project.program)
        crcs = _rebuild_markers(project, active, saved.state) if may_write else None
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


def current_plan(briefs: Briefs, state: LedgerState) -> AuditedPlan | None:
    """The plan that `gate = "planned"` guards, if there is one.

    That is the OBPI of the newest receipt, if it is a PASS and the OBPI is unfinished.
    """
    briefs.stamp(PLANS)
    for path in receipt_paths(briefs.project):
        briefs.stamp(path)
    # Listed again, since their order by time may have changed before the stamps.
    paths = receipt_paths(briefs.project)
    receipt = read_receipt(briefs.project, paths[0]) if paths else None
    if receipt is None or receipt.verdict.upper() != "PASS":
        return None
    finished = state.finished
    found = briefs.find(receipt.obpi_id)
    # An id that was given up can be in use again, so its own brief comes first.
    if not found:
        for old, new in state.renamed.items():
            if ids.same(old, receipt.obpi_id):
                found += briefs.find(new)
    # Of the briefs that share a short id, one that has a run comes first.
    for brief in sorted(found, key=lambda brief: brief.id not in state.unfinished):
        has_finished_run = any(ids.same(brief.id, obpi_id) for obpi_id in finished)
        if not (brief.finished or has_finished_run):
            return AuditedPlan(brief.id, compile_scope(brief.allowed_paths))
    return None


def _indexed(marker: Marker, state: LedgerState) -> ActiveRun:
    run = state.unfinished[marker.obpi_id].run
    scope = compile_scope(marker.gzhooks.allowed_paths)
    return ActiveRun(marker, scope, run.start.base_commit if run else None)


def _try_lock(project: Project, stack: ExitStack) -> bool:
    """Take the ledger's lock until the stack closes. False if that cannot be done."""
    try:
        stack.enter_context(disk.locked(project.lock, patience=0))
    except (GzError, OSError):
        return False
    return True


def _load_fold(project: Project) -> _SavedFold | None:
    """The saved fold, unless it is damaged or was made under another config."""
    body = read_sealed(project.root, "fold") or b""
    try:
        saved = msgspec.msgpack.decode(body, type=_SavedFold)
    except msgspec.DecodeError:
        return None
    return saved if saved.project == project else None


def _fold(project: Project, stamper: Stamper, saved: _SavedFold | None) -> _SavedFold:
    """Bring the saved fold up to date from the new lines, or else fold everything."""
    stamps = {name: stamper.add(name) for name in project.ledgers}
    if saved and _fold_new_lines(saved, stamper, stamps):
        return saved

    def stamped_files() -> LedgerFiles:
        # Thousands of files are too many to stat. git replaces a file and we touch the
        # folder, so the folder's stamp covers those that are finished.
        found = list_ledger(project)
        stamps.update({name: stamper.add(name) for name in found.others})
        return found

    folded = fold(project, files=stamped_files)
    # A finished file that was scanned all the same is covered by the folder too.
    positions = {name: at for name, at in folded.positions.items() if name in stamps}
    briefs = saved.briefs if saved else {}
    return _SavedFold(project, folded.state, positions, stamps, briefs)


def _fold_new_lines(
    saved: _SavedFold, stamper: Stamper, ledger_stamps: dict[str, Stamp]
) -> bool:
    """Fold the lines that the changed files gained. False if a full fold is needed."""
    project, folder = saved.project, saved.project.config.ledger
    if project.team and (folder, ledger_stamps[folder]) not in saved.stamps.items():
        return False
    names = dict.fromkeys([*single_files(project), *saved.positions])
    stamps = {name: stamper.add(name) for name in names}
    unchanged = {
        name for name, now in stamps.items() if now and saved.stamps.get(name) == now
    }
    saved.stamps = ledger_stamps | stamps
    files = [source_on_disk(project, name) for name in names]
    return fold_growth(saved.state, saved.positions, files, unchanged)


def _rebuild_markers(
    project: Project, active: list[Marker], state: LedgerState
) -> dict[str, int] | None:
    """Rebuild the marker files. Returns their CRCs, or None if a write failed."""
    crcs = {}
    all_written = True
    for status in files.compare(project, active, state.known):
        try:
            files.rebuild(project, status)
        except OSError:
            all_written = False
        if status.data and status.state != "orphan":
            crcs[project.path(status.path)] = crc32(status.data)
    return crcs if all_written else None
