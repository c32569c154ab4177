"""Compares the markers with a full fold of the ledger, and repairs either."""

import os
from zlib import crc32

from gzhooks import disk
from gzhooks.errors import Tell
from gzhooks.ledger.fold import fold
from gzhooks.ledger.repair import (
    mend_files,
    restore_dropped,
    restore_edited,
    restore_evidence,
)
from gzhooks.ledger.spare_copies import Pending
from gzhooks.ledger.stranded import claim, give_up, stranded_copies, waiting_notices
from gzhooks.ledger.validate import Validation, validate
from gzhooks.markers import files
from gzhooks.markers.cache import cache_folder, save
from gzhooks.markers.files import MarkerStatus, markers_for
from gzhooks.markers.index import Marker
from gzhooks.markers.refresh import Briefs, refresh
from gzhooks.markers.stamps import read_bytes
from gzhooks.project.layout import MENDED, Project


def find_drift(project: Project) -> tuple[list[Marker], list[MarkerStatus]]:
    """The active runs, and the markers that differ from them. Writes nothing."""
    state = fold(project).state
    obpis = map(Briefs(project).scoped, state.unfinished.values())
    active = markers_for(obpis, project.program)
    statuses = files.survey(project, active, state.known)
    return active, [status for status in statuses if status.state != "ok"]


def repair_markers(
    project: Project, tell: Tell
) -> tuple[list[Marker], list[MarkerStatus]]:
    """Returns what `find_drift` found before the repair."""
    with disk.locked(project.lock):
        pending = Pending(project)
        pending.restore(tell)
        for notice in waiting_notices(project, stranded_copies(project, pending)):
            tell(notice)
        active, drift = find_drift(project)
        for status in drift:
            if status.state == "orphan":
                _replace_orphan(project, status)
            else:
                files.rebuild(project, status)
        refresh(project.root, holding_lock=True, from_scratch=True)
    return active, drift


def _replace_orphan(project: Project, orphan: MarkerStatus) -> None:
    keep_orphan(project, orphan.path)
    if orphan.data:
        files.rebuild(project, MarkerStatus(orphan.path, "stale", orphan.data))
    else:
        files.rebuild(project, MarkerStatus(orphan.path, "finished"))


def keep_orphan(project: Project, path: str) -> None:
    """Copy the marker into the cache, without writing over an earlier copy."""
    data = read_bytes(project.path(path)) or b""
    target = os.path.join(cache_folder(project.root), "orphans", os.path.basename(path))
    if read_bytes(target) not in (None, data):
        target += f".{crc32(data):08x}"
    disk.replace(target, data)


def repair_ledger(project: Project) -> tuple[list[str], Validation]:
    """What was done, and how the ledger stands afterwards."""
    with disk.locked(project.lock):
        done = mend_files(project)
        save(project.root, os.path.basename(MENDED), b"")
        done += restore_dropped(project)
        done += restore_edited(project)
        pending = Pending(project)
        spare = pending.evidence_files()
        pending.restore(done.append)
        done += restore_evidence(project, spare)
        refresh(project.root, holding_lock=True, from_scratch=True)
        return done, validate(project)


def claim_stranded(project: Project, typed_id: str) -> tuple[list[str], Validation]:
    with disk.locked(project.lock):
        spare = Pending(project).evidence_files()
        done = claim(project, typed_id)
        done += restore_evidence(project, spare)
        refresh(project.root, holding_lock=True, from_scratch=True)
        return done, validate(project)


def set_stranded_aside(project: Project, typed_id: str) -> tuple[list[str], Validation]:
    with disk.locked(project.lock):
        return give_up(project, typed_id), validate(project)
