"""One project, as a tree in git holds it."""

import os
from functools import cached_property, partial
from io import BytesIO

from gzhooks.config.layout import CONFIG, GZKIT_CONFIG, GZKIT_MANIFEST, Project
from gzhooks.config.load import load_project
from gzhooks.errors import GzError
from gzhooks.git.objects import Objects
from gzhooks.git.repository import Repository
from gzhooks.git.versions import Version, blob_of
from gzhooks.ledger.files import Source

# Projects that were loaded, by their folder and the blobs that configure them. Each
# comes with the reason why its config cannot be read, if there is one.
Loaded = dict[tuple[str | None, ...], tuple[Project, GzError | None]]


class Snapshot:
    """Its `folder` in the repository is empty, or ends in a slash."""

    def __init__(
        self, objects: Objects, top: str | None, folder: str, loaded: Loaded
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
        """The blob of each ledger file."""
        files = {name: self.lookup(name) for name in self.project.ledgers}
        if self.project.team:
            folder = self.project.config.ledger + "/"
            for name, version in self.objects.names(self.lookup(folder)).items():
                if self.holds_events(folder + name):
                    files[folder + name] = blob_of(version)
        return {name: oid for name, oid in files.items() if oid}

    def sources(self) -> list[Source]:
        return [
            Source(name, partial(self._open, oid)) for name, oid in self.ledger.items()
        ]

    def _open(self, oid: str) -> BytesIO:
        return BytesIO(self.objects.blob(oid))


def snapshot_at(repository: Repository, commit: str | None) -> Snapshot:
    """The repository's project, as this commit holds it."""
    top = repository.objects.tree_of(commit)
    return Snapshot(repository.objects, top, repository.where.folder, {})
