"""Reads a change's files, and finds all the flags that its diff alone can show."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gzhooks.flags.characters import LONE_RETURN
from gzhooks.flags.dependencies import dependency_flags, is_lock_file, lock_file_note
from gzhooks.flags.files import ChangedFile
from gzhooks.flags.languages import is_source, may_hold_tests
from gzhooks.flags.lines import line_flags
from gzhooks.flags.settings import holds_settings, settings_flags
from gzhooks.git.objects import Objects
from gzhooks.git.versions import FILE_MODES, Changes, Version, blob_of, mode_of
from gzhooks.pipeline.events import Flag
from gzhooks.text import file_text

# It loads the parser, which only a changed test needs.
if TYPE_CHECKING:
    from gzhooks.flags.matching import Comparison

MOST_BYTES = 1024 * 1024
# The order in which flags are listed, after their levels.
_KINDS = (
    *("test-skipped", "test-removed", "assertion-removed", "check-weakened"),
    *("passed-by-editing-tests", "fewer-tests", "hidden-text", "ignored-source"),
    *("not-read", "expectation-changed", "suppression-added"),
    *("ci-changed", "instructions-changed", "dependency-changed"),
)


class Diff:
    """The files of a change, as text."""

    def __init__(
        self,
        objects: Objects,
        changes: Changes,
        renames: dict[str, str],
        unstored: dict[str, bytes] | None = None,
    ) -> None:
        """`renames` gives old paths. `unstored` has new contents that git lacks."""
        self._objects, self.renames = objects, renames
        self.files: list[ChangedFile] = []
        self.binary: set[str] = set()
        # The flags that only the files' bytes can show.
        self._of_bytes: list[Flag] = []
        unstored = unstored or {}
        for path in sorted(changes.keys() - renames.values()):
            old_path = renames.get(path, path)
            before = self._content(changes[old_path].before)
            after = (
                unstored[path]
                if path in unstored
                else self._content(changes[path].after)
            )
            self._add(path, old_path, before, after)

    @cached_property
    def tests(self) -> "Comparison | None":
        """What became of each test. None if no file with tests has changed."""
        files = [
            file
            for file in self.files
            if may_hold_tests(file.old_path, file.before)
            or may_hold_tests(file.path, file.after)
        ]
        if not files:
            return None
        from gzhooks.flags.matching import Comparison

        return Comparison(files)

    @cached_property
    def flags(self) -> list[Flag]:
        flags = [*self._of_bytes, *line_flags(self.files)]
        flags += settings_flags(self.files)
        flags += dependency_flags(self.files)
        if self.tests:
            from gzhooks.flags.weakened_tests import weakened_tests

            flags += weakened_tests(self.tests)
        return in_order(flags)

    def file(self, path: str | None) -> ChangedFile | None:
        return next((each for each in self.files if each.path == path), None)

    def with_excerpt(self, flag: Flag) -> Flag:
        """A flag from the ledger, with its lines of diff if it is a warning."""
        file = self.file(flag.path) if flag.is_warning else None
        return replace(flag, diff=file.excerpt(flag.line)) if file else flag

    def _content(self, version: Version) -> bytes | None:
        """A regular file's bytes. A link or a submodule counts as absent."""
        if mode_of(version) not in FILE_MODES:
            return None
        return self._objects.blob(str(blob_of(version)))

    def _add(
        self, path: str, old_path: str, before: bytes | None, after: bytes | None
    ) -> None:
        sides = [data for data in (before, after) if data is not None]
        unread = ChangedFile(path, None, None)
        if any(b"\0" in data for data in sides):
            self.binary.add(path)
            if is_source(path) and b"\0" not in (before or b""):
                message = "git takes this source file for binary, and shows no diff"
                self._of_bytes.append(unread.warning("hidden-text", message, None))
            elif is_source(path) or holds_settings(path):
                self._of_bytes.append(unread.not_read("it is not UTF-8 text"))
        elif max(map(len, sides), default=0) <= MOST_BYTES:
            file = ChangedFile(path, _text(before), _text(after), old_path)
            self.files.append(file)
            if is_source(path) and _lone_returns(after) > _lone_returns(before):
                message = "A carriage return can hide text or start a line: <U+000D>"
                self._of_bytes.append(file.warning("hidden-text", message, None))
        elif is_lock_file(path):
            self._of_bytes.append(lock_file_note(unread))
        else:
            self._of_bytes.append(unread.not_read("it is over 1 MiB"))


def in_order(flags: Iterable[Flag]) -> list[Flag]:
    """The flags without repeats, the warnings first."""

    def rank(flag: Flag) -> tuple[bool, int, str, int]:
        kind = _KINDS.index(flag.kind) if flag.kind in _KINDS else len(_KINDS)
        return not flag.is_warning, kind, flag.path or "", flag.line or 0

    return sorted(dict.fromkeys(flags), key=rank)


def _lone_returns(data: bytes | None) -> int:
    """How many carriage returns stand inside lines. None do if they end all lines."""
    if not (data and b"\r" in data and b"\n" in data):
        return 0
    return len(re.findall(LONE_RETURN.encode(), data))


def _text(data: bytes | None) -> str | None:
    return None if data is None else file_text(data, any_bytes=True)
