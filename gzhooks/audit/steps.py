"""A commit as each project in the repository sees it: the project before, after, and what changed."""

import os
import re
from collections.abc import Iterator
from functools import cached_property, partial
from io import BytesIO
from itertools import accumulate, takewhile

from gzhooks.audit.objects import Changes, Commit, Objects
from gzhooks.config.layout import CONTROLS, Project, is_cache
from gzhooks.config.load import load_project
from gzhooks.errors import GzError
from gzhooks.ledger.files import Source
from gzhooks.pipeline.scope import compile_patterns
from gzhooks.text import quoted


class Snapshot:
    """One project as a tree holds it. Its `folder` in the repository is empty, or ends in a slash."""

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
        """The blob of each ledger file that the other snapshot does not read as it is here."""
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
        # The commit is judged by its parent's config, so that it cannot switch its own check off.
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
        return in_ledger or is_cache(path) or path in CONTROLS

    def command(self, text: str) -> str:
        """A command for the project's root, as it is typed at the top of the repository."""
        return f"cd {quoted('./' + self.folder)} && {text}" if self.folder else text

    def gz(self, arguments: str) -> str:
        return self.command(f"{self.after.project.program} {arguments}")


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
