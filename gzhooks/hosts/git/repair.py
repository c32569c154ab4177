"""The `state-repair` hook.

pre-commit may be hiding ledger lines, so this changes no marker that exists.
"""

import os

from gzhooks import disk
from gzhooks.errors import GzError
from gzhooks.hints import Hint
from gzhooks.hosts.git.entry import tell
from gzhooks.hosts.git.projects import project_roots
from gzhooks.markers import files
from gzhooks.markers.repair import find_drift
from gzhooks.project.config import load_project


def main(_arguments: list[str]) -> int:
    """Always 0, since git has done its work and would take a failure for its own."""
    for root in project_roots(os.getcwd()):
        try:
            _repair(root)
        except (GzError, OSError) as error:
            tell(error)
    return 0


def _repair(root: str) -> None:
    project = load_project(root)
    with disk.locked(project.lock, patience=2):
        active, drift = find_drift(project)
        for status in drift:
            if status.state == "missing":
                files.rebuild(project, status)
    for marker in active:
        if marker.gzhooks.conflict:
            resolve = project.program.resolve(marker.obpi_id)
            hint = Hint("To settle the conflict, run:", resolve)
            tell(f"Two branches advanced {marker.obpi_id} differently. {hint}")
