"""The `state-repair` hook, which creates missing markers and reports conflicts.

pre-commit may be hiding ledger lines, so this changes no marker that exists.
"""

import os

from gzhooks import disk
from gzhooks.errors import GzError
from gzhooks.git.run import git, records
from gzhooks.hints import Hint
from gzhooks.hosts.git import tell
from gzhooks.markers import files
from gzhooks.markers.repair import find_drift
from gzhooks.project.config import load_project


def main(_arguments: list[str]) -> int:
    """Repair each project. Returns 0, since git would take a failure for its own."""
    for root in project_roots(os.getcwd()):
        try:
            _repair(root)
        except (GzError, OSError) as error:
            tell(error)
    return 0


def project_roots(top: str) -> list[str]:
    """The projects of a repository: the folders whose `.gzkit/` git tracks."""
    tracked = records(git(top, "ls-files", "-z", "--", ":(glob)**/.gzkit/**"))
    folders = {os.fsdecode(b"/" + file).partition("/.gzkit/")[0] for file in tracked}
    return [os.path.normpath(top + folder) for folder in sorted(folders)]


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
