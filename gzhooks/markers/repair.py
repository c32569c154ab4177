"""Compares the markers with a full fold of the ledger, and repairs either."""

import os
from zlib import crc32

from msgspec.structs import replace

from gzhooks import disk
from gzhooks.errors import Tell
from gzhooks.ledger.files import every_line
from gzhooks.ledger.fold import fold
from gzhooks.ledger.repair import (
    repair_files,
    restore_dropped,
    restore_edited,
    restore_evidence,
)
from gzhooks.ledger.spare_copies import SpareCopies
from gzhooks.ledger.stranded import claim, give_up, stranded_copies, waiting_notices
from gzhooks.ledger.validate import Validation, validate
from gzhooks.markers import files
from gzhooks.markers.cache import cache_folder, save
from gzhooks.markers.files import MarkerStatus
from gzhooks.markers.index import Marker
from gzhooks.markers.refresh import Briefs, refresh
from gzhooks.markers.stamps import read_bytes
from gzhooks.project.layout import REPAIRED, Project


def find_drift(project: Project) -> tuple[list[Marker], list[MarkerStatus]]:
    """The active runs, and the markers that differ from them. Writes nothing."""
    state = fold(project, files=lambda: every_line(project)).state
    obpis = map(Briefs(project).scoped, state.unfinished.values())
    active = files.markers_for(obpis, project.program)
    statuses = files.compare(project, active, state.known)
    return active, [status for status in statuses if status.state != "ok"]


def repair_markers(
    project: Project, tell: Tell
) -> tuple[list[Marker], list[MarkerStatus]]:
    """Rebuild the markers and the cache, and return what `find_drift` found before."""
    with disk.locked(project.lock):
        spare_copies = SpareCopies(project)
        spare_copies.restore(tell)
        for notice in waiting_notices(project, stranded_copies(project, spare_copies)):
            tell(notice)
        active, drift = find_drift(project)
        for status in drift:
            if status.state == "orphan":
                keep_orphan(project, status.path)
                # Now that there is a copy, it can be overwritten or removed.
                status = replace(status, state="stale" if status.data else "finished")
            files.rebuild(project, status)
        refresh(project.root, holding_lock=True, from_scratch=True)
    return active, drift


def keep_orphan(project: Project, path: str) -> None:
    """Copy a marker into the cache, without writing over an earlier copy."""
    data = read_bytes(project.path(path)) or b""
    target = os.path.join(cache_folder(project.root), "orphans", os.path.basename(path))
    if read_bytes(target) not in (None, data):
        target += f".{crc32(data):08x}"
    disk.replace(target, data)


def repair_ledger(project: Project) -> tuple[list[str], Validation]:
    """Repair the ledger's files. Returns what was done, and a new validation."""
    with disk.locked(project.lock):
        done = repair_files(project)
        save(project.root, os.path.basename(REPAIRED), b"")
        done += restore_dropped(project)
        done += restore_edited(project)
        spare_copies = SpareCopies(project)
        spare = spare_copies.evidence_files()
        spare_copies.restore(done.append)
        done += restore_evidence(project, spare)
        refresh(project.root, holding_lock=True, from_scratch=True)
        return done, validate(project)


def claim_stranded(project: Project, typed_id: str) -> tuple[list[str], Validation]:
    """Take in an OBPI's stranded events. Returns as `repair_ledger` does."""
    with disk.locked(project.lock):
        spare = SpareCopies(project).evidence_files()
        done = claim(project, typed_id)
        done += restore_evidence(project, spare)
        refresh(project.root, holding_lock=True, from_scratch=True)
        return done, validate(project)


def set_stranded_aside(project: Project, typed_id: str) -> tuple[list[str], Validation]:
    """Give up an OBPI's stranded events. Returns as `repair_ledger` does."""
    with disk.locked(project.lock):
        return give_up(project, typed_id), validate(project)
