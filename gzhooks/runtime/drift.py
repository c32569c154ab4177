"""Compares the markers with a full fold of the ledger, and repairs them."""

import os
from zlib import crc32

from gzhooks import disk
from gzhooks.cache import marker_files
from gzhooks.cache.index import Marker
from gzhooks.cache.marker_files import Finding
from gzhooks.cache.markers import markers_for
from gzhooks.cache.stamps import read_bytes
from gzhooks.cache.store import cache_folder
from gzhooks.ledger.fold import fold
from gzhooks.ledger.pending import Pending
from gzhooks.project.layout import Project
from gzhooks.runtime.record import Tell, restore
from gzhooks.runtime.refresh import refresh
from gzhooks.runtime.scopes import Briefs


def find_drift(project: Project) -> tuple[list[Marker], list[Finding]]:
    """The active runs, and the markers that differ from them. Writes nothing."""
    state = fold(project).state
    active = markers_for(map(Briefs(project).scoped, state.unfinished.values()), project.program)
    findings = marker_files.survey(project, active, state.known)
    return active, [finding for finding in findings if finding.state != "ok"]


def repair(project: Project, tell: Tell) -> tuple[list[Marker], list[Finding]]:
    restore(project, tell)
    with disk.locked(project.lock):
        for notice in Pending(project).elsewhere():
            tell(notice)
        active, findings = find_drift(project)
        for finding in findings:
            if finding.state == "orphan":
                keep_orphan(project, finding.path)
                finding = Finding(finding.path, "stale" if finding.data else "finished", finding.data)
            marker_files.rebuild(project, finding)
        refresh(project.root, holding_lock=True, from_scratch=True)
    return active, findings


def keep_orphan(project: Project, path: str) -> None:
    data = read_bytes(project.path(path)) or b""
    target = os.path.join(cache_folder(project.root), "orphans", os.path.basename(path))
    if read_bytes(target) not in (None, data):
        target += f".{crc32(data):08x}"
    disk.replace(target, data)
