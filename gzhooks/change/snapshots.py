"""A project's files as a tree in git holds them, and those that belong to a run.

Commits are judged by what they hold, never by the work tree. A `Snapshot` reads the
config and the ledger from git's objects, so it also works in a bare clone.
"""

import hashlib
import os
from collections.abc import Collection, Iterator
from functools import cached_property
from io import BytesIO
from typing import NamedTuple

import msgspec

from gzhooks.errors import GzError
from gzhooks.git.objects import Objects, is_blob
from gzhooks.git.repository import Repository
from gzhooks.git.versions import Selector, Version, blob_of
from gzhooks.ledger.files import LedgerFiles, Source, read_folder, set_finished_apart
from gzhooks.ledger.fold import Fold, fold
from gzhooks.pipeline.scope import compile_scope
from gzhooks.pipeline.slugs import names_for
from gzhooks.pipeline.state import Run
from gzhooks.project.config import load_project
from gzhooks.project.layout import (
    CONFIG,
    EVIDENCE,
    GZKIT_CONFIG,
    GZKIT_MANIFEST,
    HANDOFFS,
    OUTBOX,
    OUTSIDE_EVIDENCE,
    Project,
    is_cache,
)

# A cache of projects, by their folder and the blobs that configure them. Each comes
# with the error that reading its config raised, if any.
_Loaded = dict[tuple[str | None, ...], tuple[Project, GzError | None]]


class Snapshot:
    """One project in one tree. Its `folder` there is empty, or ends in a slash."""

    def __init__(
        self, objects: Objects, top: str | None, folder: str, loaded: _Loaded
    ) -> None:
        self.objects, self.folder = objects, folder
        self.tree = objects.lookup(top, folder)
        self.is_set_up = self.lookup(".gzkit/") is not None
        key = (folder, *map(self.lookup, (CONFIG, GZKIT_MANIFEST, GZKIT_CONFIG)))
        if key not in loaded:
            loaded[key] = self._load()
        # With a fault, `project` has the defaults.
        self.project, self.fault = loaded[key]

    def _load(self) -> tuple[Project, GzError | None]:
        root = os.path.normpath(os.path.join(self.objects.folder, self.folder))
        try:
            return load_project(root, self.read), None
        except GzError as error:
            return load_project(root, lambda name: None), error

    def version(self, path: str) -> Version:
        return self.objects.version(self.tree, path)

    def lookup(self, path: str) -> str | None:
        """The object id of a file, or of a folder if the path ends in a slash."""
        return self.objects.lookup(self.tree, path)

    def read(self, path: str) -> bytes | None:
        oid = self.lookup(path)
        return self.objects.blob(oid) if oid else None

    def files_under(self, folder: str) -> dict[str, str]:
        """Each file's version, at any depth, by its path from the project's root."""
        added = self.objects.changes(None, self.lookup(folder))
        return {folder + path: str(delta.after) for path, delta in added.items()}

    def holds_events(self, path: str) -> bool:
        """Whether a file at this path would be read as part of the ledger."""
        if path in self.project.ledgers:
            return True
        folder, _, name = path.rpartition("/")
        in_folder = self.project.team and folder == self.project.config.ledger
        return in_folder and name.endswith(".jsonl")

    @cached_property
    def ledger(self) -> dict[str, str]:
        """The blob id of each ledger file, by its path."""
        project = self.project
        in_folder = {project.ledger_for(key): oid for key, oid in self._by_obpi.items()}
        return self._single_files | in_folder

    @cached_property
    def _single_files(self) -> dict[str, str]:
        files = {name: self.lookup(name) for name in self.project.ledgers}
        return {name: oid for name, oid in files.items() if oid}

    @cached_property
    def _by_obpi(self) -> dict[str, str]:
        """The blob id of each file in the ledger's folder, by its OBPI's id."""
        if not self.project.team:
            return {}
        names = self.objects.names(self.lookup(self.project.config.ledger + "/"))
        return {
            name.removesuffix(".jsonl"): str(blob_of(version))
            for name, version in names.items()
            if name.endswith(".jsonl")
        }

    def ledger_contents(self) -> Iterator[bytes]:
        """Yields the content of each ledger file."""
        yield from map(self.objects.blob, self._single_files.values())
        yield from (data for _, data in self._folder_contents())

    def _folder_contents(self) -> Iterator[tuple[str, bytes]]:
        on_disk = read_folder(self.project, self._by_obpi)
        for (obpi_id, oid), data in zip(self._by_obpi.items(), on_disk, strict=True):
            # The disk has most of these blobs, and is much quicker than git.
            yield obpi_id, data if is_blob(data, oid) else self.objects.blob(oid)

    @cached_property
    def files(self) -> LedgerFiles:
        """The ledger's files, for a fold."""
        single, contents = self._single_files, self._folder_contents()
        return set_finished_apart(self.project, single, contents, self._source)

    def names_of(self, obpi_ids: Collection[str]) -> dict[str, str]:
        """The short names of these OBPIs, which are unique within this ledger."""
        single = LedgerFiles({}, list(self._single_files), self._source)
        try:
            known = [
                *fold(self.project, files=lambda: single).state.ids,
                *self._by_obpi,
            ]
        except GzError:
            return {obpi_id: obpi_id for obpi_id in obpi_ids}
        return names_for([*known, *obpi_ids])

    @cached_property
    def folded(self) -> Fold:
        """The fold of this tree's ledger. Raises GzError if that is damaged."""
        return fold(self.project, files=lambda: self.files)

    def _source(self, name: str) -> Source:
        return Source(name, lambda: BytesIO(self.read(name) or b""))


def snapshot_at(repository: Repository, commit: str | None) -> Snapshot:
    """The repository's project, as this commit holds it."""
    top = repository.objects.tree_of(commit)
    return Snapshot(repository.objects, top, repository.where.folder, {})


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
    """Selects the files that a run's evidence covers: its scope, less `own_files`."""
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
