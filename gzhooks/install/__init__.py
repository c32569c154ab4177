"""`gz init`, `gz uninstall` and `gz doctor`: puts the hooks in place, and checks them.

The first two plan every change to a file before they make any, so a refusal or a dry
run leaves nothing behind. This module has that plan, and the other values that pass
between their parts.
"""

import difflib
import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Struct

from gzhooks import disk
from gzhooks.git.worktrees import find_location
from gzhooks.hints import NextCommand
from gzhooks.text import output_text


class InitOptions(Struct, frozen=True):
    """The arguments of `gz init`. None is a flag that was given in neither form."""

    folder: str | None
    team: bool | None
    upgrade: bool
    host: list[str]
    shared: bool
    strict: bool
    resident: bool | None
    ci: str | None
    repo: str | None
    no_git_hooks: bool
    dry_run: bool


class SetupReport(Struct, frozen=True):
    """What `gz init` or `gz uninstall` has to say, as text and as JSON."""

    lines: list[str] = []
    data: dict[str, object] = {}

    def __add__(self, other: "SetupReport") -> "SetupReport":
        return SetupReport(self.lines + other.lines, self.data | other.data)


class Finding(Struct, frozen=True):
    """One line of `gz doctor`. All but `ok` come with a fix.

    A fault means that the pipeline is not working as configured.
    """

    check: str
    status: Literal["ok", "warning", "fault"]
    message: str
    fix: NextCommand | str | None = None


class PlannedFiles:
    """Changes to a project's files, which stay in memory until `apply`."""

    def __init__(
        self, root: str, is_off_limits: Callable[[str], bool] = lambda name: False
    ) -> None:
        """A file that is off limits changes only through a `write` with `asked`."""
        self.root, self._is_off_limits = root, is_off_limits
        # None is a file to delete.
        self.changed: dict[str, bytes | None] = {}
        # The files that would have changed, were they not off limits.
        self.withheld: set[str] = set()
        # The files that must not be deleted, even if we created them.
        self.needed: set[str] = set()
        self._modes: dict[str, int] = {}

    def read(self, name: str) -> bytes | None:
        """The file as it will be."""
        if name in self.changed:
            return self.changed[name]
        return disk.read_file(self.root, name)

    def write(
        self, name: str, data: bytes | None, *, asked: bool = False, mode: int = 0
    ) -> None:
        """Plan the file's content, or with None its removal."""
        if data == self.read(name) or (data is None and name in self.needed):
            return
        if not asked and self._is_off_limits(name):
            self.withheld.add(name)
            return
        self.changed[name] = data
        if data == disk.read_file(self.root, name):
            del self.changed[name]
        if mode:
            self._modes[name] = mode

    def apply(self) -> None:
        for name, data in self.changed.items():
            path = os.path.normpath(os.path.join(self.root, name))
            if data is None:
                remove_with_empty_folders(path)
                continue
            disk.replace(path, data)
            if name in self._modes:
                os.chmod(path, self._modes[name])

    def dry_run(self, data: dict[str, object]) -> SetupReport:
        """The report of a dry run: `data`, and the changes as a patch."""
        lines: list[str] = []
        for name, content in self.changed.items():
            old, new = _lines(disk.read_file(self.root, name)), _lines(content)
            patch = difflib.unified_diff(old, new, name, name, lineterm="")
            lines += list(patch) or [f"+++ {name} (empty)"]
        diff = "\n".join(lines)
        return SetupReport([diff or "Nothing to change."], data | {"diff": diff})


class _Original(Struct):
    content: bytes | None
    # The hash of what we wrote in its place.
    replacement: str


class Originals:
    """What each file held before `gz init`, for `gz uninstall` to give back.

    Taking our part out again cannot always restore a file's layout, nor tell whether
    there was a file at all. The record is kept in the worktree's git folder.
    """

    def __init__(self, root: str) -> None:
        where = find_location(root)
        project = hashlib.sha256(where.prefix).hexdigest()[:12]
        self._root = root
        self._path = os.path.join(where.git_folder, f"gzhooks/originals-{project}.json")
        self._files: dict[str, _Original] = {}
        # Without a record, `gz uninstall` still takes our part out.
        with suppress(msgspec.DecodeError):
            saved = disk.read_file(root, self._path) or b""
            self._files = msgspec.json.decode(saved, type=dict[str, _Original])

    def note(self, planned: PlannedFiles) -> None:
        """Record what the plan will replace. Call this before it is applied."""
        untouched = self.untouched()
        for name, data in planned.changed.items():
            content = untouched.get(name, disk.read_file(self._root, name))
            self._files[name] = _Original(content, _hash(data))
        if planned.changed:
            disk.replace(self._path, msgspec.json.encode(self._files))

    def untouched(self) -> dict[str, bytes | None]:
        """The earlier content of each file that is still as we left it."""
        return {
            name: original.content
            for name, original in self._files.items()
            if _hash(disk.read_file(self._root, name)) == original.replacement
        }

    def forget(self) -> None:
        if os.path.exists(self._path):
            remove_with_empty_folders(self._path)


def remove_with_empty_folders(path: str) -> None:
    os.unlink(path)
    # This fails if the folder holds anything else.
    with suppress(OSError):
        os.removedirs(os.path.dirname(path))


def is_within(path: str, folder: str) -> bool:
    """Whether the real path `path` is the folder, or lies in it."""
    real = os.path.realpath(folder)
    return os.path.commonpath([path, real]) == real


def _lines(data: bytes | None) -> list[str]:
    return output_text(data or b"").splitlines()


def _hash(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()
