"""Changes to a project's files, gathered before any is made.

So a refusal or a dry run leaves nothing behind.
"""

import difflib
import os

from gzhooks import disk

_BOM = "\ufeff"


class PlannedFiles:
    def __init__(self, root: str) -> None:
        self.root = root
        self.changed: dict[str, bytes] = {}

    def read(self, name: str) -> bytes | None:
        """The file as it will be."""
        if name in self.changed:
            return self.changed[name]
        return disk.read_file(self.root, name)

    def write(self, name: str, data: bytes) -> None:
        if data != self.read(name):
            self.changed[name] = data

    def apply(self) -> None:
        for name, data in self.changed.items():
            disk.replace(os.path.join(self.root, name), data)

    def diff(self) -> str:
        lines: list[str] = []
        for name, data in self.changed.items():
            old = _lines(disk.read_file(self.root, name) or b"")
            patch = difflib.unified_diff(old, _lines(data), name, name, lineterm="")
            lines += list(patch) or [f"+++ {name} (empty)"]
        return "\n".join(lines)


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


def _lines(data: bytes) -> list[str]:
    return data.decode(errors="replace").splitlines()
