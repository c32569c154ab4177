"""The files that a run's evidence covers, and their digest."""

import hashlib
from typing import NamedTuple

import msgspec

from gzhooks.config.layout import (
    EVIDENCE,
    HANDOFFS,
    OUTBOX,
    OUTSIDE_EVIDENCE,
    Project,
    is_cache,
)
from gzhooks.git.versions import Selector
from gzhooks.pipeline.scope import compile_scope
from gzhooks.pipeline.state import Run


class OwnFiles(NamedTuple):
    """The files that the pipeline writes as a run goes on. No check depends on them."""

    files: frozenset[str]
    # Each ends in a slash.
    folders: tuple[str, ...]

    def covers(self, path: str) -> bool:
        return path in self.files or path.startswith(self.folders) or is_cache(path)


def own_files(project: Project, run: Run) -> OwnFiles:
    files = {*project.ledgers, f"{project.config.ledger}.lock"}
    if run.brief:
        files.add(run.brief.path)
    folders = [EVIDENCE, HANDOFFS, OUTBOX]
    if project.team:
        folders.append(f"{project.config.ledger}/")
    return OwnFiles(frozenset(files), tuple(folders))


def evidence_selector(project: Project, run: Run) -> Selector:
    """The files in scope, less the pipeline's own."""
    scope = compile_scope(run.allowed_paths)
    # Most files of most scopes lie in a folder that is allowed whole, which is quick to
    # tell. That counts with 100,000 of them.
    whole_folders: tuple[str, ...] = ()
    if not any(glob.excludes for glob in scope.globs):
        literals = [glob.prefix for glob in scope.globs if not glob.parts]
        whole_folders = tuple(f"{name}/" if name else "" for name in literals)
    own = own_files(project, run)
    files, folders = own.files, (*OUTSIDE_EVIDENCE, *own.folders)

    def selects(path: str) -> bool:
        if path in files or path.startswith(folders):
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
