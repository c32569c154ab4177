"""Compares the markers with a full fold of the ledger, and repairs them."""

import os
from zlib import crc32

from gzhooks import disk
from gzhooks.config.layout import Project
from gzhooks.ledger.fold import fold
from gzhooks.ledger.pending import Pending
from gzhooks.ledger.repair import mend_files, restore_dropped
from gzhooks.ledger.validate import LedgerProblem, validate
from gzhooks.runs.record import Tell, restore
from gzhooks.state import marker_files
from gzhooks.state.cache import cache_folder
from gzhooks.state.index import Marker
from gzhooks.state.marker_files import MarkerStatus
from gzhooks.state.markers import markers_for
from gzhooks.state.refresh import refresh
from gzhooks.state.scopes import Briefs
from gzhooks.state.stamps import read_bytes


def find_drift(project: Project) -> tuple[list[Marker], list[MarkerStatus]]:
    """The active runs, and the markers that differ from them. Writes nothing."""
    state = fold(project).state
    active = markers_for(
        map(Briefs(project).scoped, state.unfinished.values()), project.program
    )
    findings = marker_files.survey(project, active, state.known)
    return active, [finding for finding in findings if finding.state != "ok"]


def repair(project: Project, tell: Tell) -> tuple[list[Marker], list[MarkerStatus]]:
    restore(project, tell)
    with disk.locked(project.lock):
        for notice in Pending(project).elsewhere():
            tell(notice)
        active, findings = find_drift(project)
        for finding in findings:
            if finding.state == "orphan":
                keep_orphan(project, finding.path)
                finding = MarkerStatus(
                    finding.path, "stale" if finding.data else "finished", finding.data
                )
            marker_files.rebuild(project, finding)
        refresh(project.root, holding_lock=True, from_scratch=True)
    return active, findings


def keep_orphan(project: Project, path: str) -> None:
    data = read_bytes(project.path(path)) or b""
    target = os.path.join(cache_folder(project.root), "orphans", os.path.basename(path))
    if read_bytes(target) not in (None, data):
        target += f".{crc32(data):08x}"
    disk.replace(target, data)


def mend_ledger(project: Project) -> tuple[list[str], list[LedgerProblem]]:
    """What was done, and what is still wrong."""
    with disk.locked(project.lock):
        done = [
            *mend_files(project),
            *restore_dropped(project),
            *Pending(project).restore(),
        ]
        refresh(project.root, holding_lock=True, from_scratch=True)
        return done, validate(project).problems
