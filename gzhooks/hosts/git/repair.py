"""The `state-repair` hook. pre-commit may be hiding ledger lines, so it changes no marker that exists."""

import os

from gzhooks import disk
from gzhooks.config.load import load_project
from gzhooks.errors import GzError, then_run
from gzhooks.hosts.git.entry import tell
from gzhooks.hosts.git.install import project_roots
from gzhooks.state import marker_files
from gzhooks.state.repair import find_drift


def main() -> int:
    """Always 0: git has done its work by now, and would report a failure here as its own."""
    for root in project_roots(os.getcwd()):
        try:
            _repair(root)
        except (GzError, OSError) as error:
            tell(error)
    return 0


def _repair(root: str) -> None:
    project = load_project(root)
    with disk.locked(project.lock, patience=2):
        active, findings = find_drift(project)
        for finding in findings:
            if finding.state == "missing":
                marker_files.rebuild(project, finding)
    for marker in active:
        if marker.gzhooks.conflict:
            advice = f"Two branches advanced {marker.obpi_id} differently. To settle the conflict, run:"
            tell(then_run(advice, marker.next_command))
