"""The files that a run's evidence covers, and their digest."""

import hashlib

import msgspec

from gzhooks.config.layout import OUTSIDE_EVIDENCE, Project
from gzhooks.git.versions import Selector
from gzhooks.pipeline.scope import compile_scope
from gzhooks.pipeline.state import Run


def evidence_selector(project: Project, run: Run) -> Selector:
    """The files in scope, less the pipeline's own."""
    scope = compile_scope(run.allowed_paths)
    # Most files of most scopes lie in a folder that is allowed whole, which is quick to
    # tell. That counts with 100,000 of them.
    whole_folders: tuple[str, ...] = ()
    if not any(glob.excludes for glob in scope.globs):
        literals = [glob.prefix for glob in scope.globs if not glob.parts]
        whole_folders = tuple(f"{name}/" if name else "" for name in literals)
    own_files = {*project.ledgers, project.config.ledger + ".lock"}
    if run.brief:
        own_files.add(run.brief.path)
    own_folders: tuple[str, ...] = OUTSIDE_EVIDENCE
    if project.team:
        own_folders += (project.config.ledger + "/",)

    def selects(path: str) -> bool:
        if path in own_files or path.startswith(own_folders):
            return False
        return path.startswith(whole_folders) or scope.covers(path)

    return selects


def digest(blobs: dict[str, str]) -> str:
    """The hash of these files' paths and blob ids."""
    # msgspec could sort the keys, but takes quadratic time if they are nearly in order.
    paths = sorted(blobs)
    if paths != list(blobs):
        blobs = {path: blobs[path] for path in paths}
    return hashlib.sha256(msgspec.json.encode(blobs)).hexdigest()
