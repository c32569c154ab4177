"""A commit as each project in the repository sees it."""

import os
import re
from collections.abc import Iterator
from functools import cached_property, partial
from io import BytesIO
from itertools import accumulate, takewhile

from gzhooks.audit.objects import Changes, Commit, Objects
from gzhooks.config.layout import Project, control_files, is_cache
from gzhooks.config.load import load_project
from gzhooks.errors import GzError
from gzhooks.hints import Program
from gzhooks.ledger.files import Source
from gzhooks.pipeline.scope import compile_patterns


class Snapshot:
    """One project as a tree holds it.

    Its `folder` in the repository is empty, or ends in a slash.
    """

    def __init__(self, objects: Objects, top: str | None, folder: str) -> None:
        self.objects, self.folder = objects, folder
        self.tree = objects.lookup(top, folder)
        self.is_set_up = self.lookup(".gzkit/") is not None
        # Why the config cannot be read. `project` then has the defaults.
        self.fault: GzError | None = None
        root = os.path.normpath(os.path.join(objects.folder, folder))
        try:
            self.project = load_project(root, self.read)
        except GzError as error:
            self.fault, self.project = error, load_project(root, lambda name: None)

    def lookup(self, path: str) -> str | None:
        return self.objects.lookup(self.tree, path)

    def read(self, path: str) -> bytes | None:
        oid = self.lookup(path)
        return self.objects.blob(oid) if oid else None

    @cached_property
    def ledger(self) -> dict[str, str]:
        """The blob of each ledger file."""
        return self.ledger_since(Snapshot(self.objects, None, self.folder))

    def ledger_since(self, other: "Snapshot") -> dict[str, str]:
        """The blob of each ledger file that differs in the other snapshot."""
        project = self.project
        # Under another config, the same file need not be part of the other's ledger.
        shared = (
            other.lookup
            if other.project.ledgers == project.ledgers
            else lambda name: None
        )
        files = {
            name: oid
            for name in project.ledgers
            if (oid := self.lookup(name)) != shared(name)
        }
        if project.team:
            folder = project.config.ledger + "/"
            inside = self.objects.changes(shared(folder), self.lookup(folder))
            files |= {
                folder + name: inside[name]
                for name in inside
                if re.fullmatch(r"[^/]*\.jsonl", name)
            }
        return {name: oid for name, oid in files.items() if oid}

    def sources(self) -> list[Source]:
        return [
            Source(name, partial(self._open, oid)) for name, oid in self.ledger.items()
        ]

    def _open(self, oid: str) -> BytesIO:
        return BytesIO(self.objects.blob(oid))


class ProjectCommit:
    """One step in a project's history: a commit, and the project on either side."""

    def __init__(
        self, objects: Objects, commit: Commit, folder: str, changes: Changes
    ) -> None:
        self.objects, self.commit, self.folder = objects, commit, folder
        # What no parent had, by path from the project's root.
        self.changes = changes
        self.after = Snapshot(objects, commit.tree, folder)
        self.before = [
            Snapshot(objects, objects.commit(parent).tree, folder)
            for parent in commit.parents
        ]
        # The commit is judged by its parent's config, so that it cannot switch its own
        # check off.
        judges = [snapshot for snapshot in self.before if snapshot.is_set_up]
        self.is_set_up = bool(judges)
        self.project: Project = next(
            (each for each in judges if not each.fault), self.after
        ).project

    def guarded(self) -> Changes:
        covers = compile_patterns(self.project.config.guarded).covers
        return {
            path: blob
            for path, blob in self.changes.items()
            if covers(path) and not self._is_ours(path)
        }

    def _is_ours(self, path: str) -> bool:
        in_ledger = self.project.is_ledger(path) or self.after.project.is_ledger(path)
        return in_ledger or is_cache(path) or path in self._controls

    @cached_property
    def _controls(self) -> tuple[str, ...]:
        return control_files()

    @property
    def program(self) -> Program:
        """Spells this project's commands as typed at the top of the repository."""
        return Program(self.after.project.program.name, self.folder)


def steps(objects: Objects, commit: Commit) -> Iterator[ProjectCommit]:
    """One for each project that holds a changed file."""
    parents: list[str | None] = [
        objects.commit(parent).tree for parent in commit.parents
    ]
    first, *others = [
        objects.changes(parent, commit.tree) for parent in parents or [None]
    ]
    own = {
        path: blob
        for path, blob in first.items()
        if all(path in other for other in others)
    }
    folders = _folders({path for changes in (first, *others) for path in changes})

    def projects(*trees: str | None) -> list[str]:
        return [
            folder
            for folder in folders
            if any(objects.lookup(t, folder + ".gzkit/") for t in trees)
        ]

    established = projects(*parents)
    for folder in projects(commit.tree, *parents):
        nested = tuple(
            other
            for other in established
            if other != folder and other.startswith(folder)
        )
        inside = (
            path
            for path in own
            if path.startswith(folder) and not path.startswith(nested)
        )
        yield ProjectCommit(
            objects,
            commit,
            folder,
            {path.removeprefix(folder): own[path] for path in inside},
        )


def _folders(paths: set[str]) -> list[str]:
    """Every folder above any of the paths that could be a project's root."""
    found = {""} if paths else set()
    for folder in {path.rpartition("/")[0] for path in paths} - {""}:
        found.update(
            accumulate(
                f"{name}/" for name in takewhile(".gzkit".__ne__, folder.split("/"))
            )
        )
    return sorted(found)
