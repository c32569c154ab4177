"""Changes to a project's files, gathered before any is made.

So a refusal or a dry run leaves nothing behind.
"""

import difflib
import json
import os
import re
from collections.abc import Callable
from contextlib import suppress

from gzhooks import disk

_BOM = "\ufeff"


class PlannedFiles:
    def __init__(
        self, root: str, is_off_limits: Callable[[str], bool] = lambda name: False
    ) -> None:
        """A file that is off limits changes only if the user asked for just that."""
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

    def diff(self) -> str:
        lines: list[str] = []
        for name, data in self.changed.items():
            old, new = _lines(disk.read_file(self.root, name)), _lines(data)
            patch = difflib.unified_diff(old, new, name, name, lineterm="")
            lines += list(patch) or [f"+++ {name} (empty)"]
        return "\n".join(lines)


def remove_with_empty_folders(path: str) -> None:
    os.unlink(path)
    with suppress(OSError):
        os.removedirs(os.path.dirname(path))


def json_like(original: str, value: object) -> str:
    """The value as JSON, indented as the original is."""
    indented = re.search(r"^[ \t]+(?=\S)", original, re.MULTILINE)
    indent = indented[0] if indented else 2
    return json.dumps(value, indent=indent, ensure_ascii=False) + "\n"


def with_plain_newlines(saved: str) -> str:
    """A file's text without a BOM, and with each line ending in a bare newline."""
    return saved.removeprefix(_BOM).replace("\r\n", "\n").replace("\r", "\n")


def saved_like(original: str, text: str) -> str:
    """The text, with the original's BOM and line endings put back."""
    if "\r\n" in original:
        text = text.replace("\n", "\r\n")
    elif "\r" in original:
        text = text.replace("\n", "\r")
    return _BOM + text if original.startswith(_BOM) else text


def _lines(data: bytes | None) -> list[str]:
    return (data or b"").decode(errors="replace").splitlines()
