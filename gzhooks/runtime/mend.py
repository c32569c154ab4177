"""Repairs the ledger, then the markers that follow from it."""

from gzhooks import disk
from gzhooks.ledger.pending import Pending
from gzhooks.ledger.repair import mend_files, restore_dropped
from gzhooks.ledger.validate import Problem, validate
from gzhooks.project.layout import Project
from gzhooks.runtime.refresh import refresh


def mend_ledger(project: Project) -> tuple[list[str], list[Problem]]:
    """What was done, and what is still wrong."""
    with disk.locked(project.lock):
        done = [*mend_files(project), *restore_dropped(project), *Pending(project).restore()]
        refresh(project.root, holding_lock=True, from_scratch=True)
        return done, validate(project).problems
