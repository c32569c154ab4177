"""Changes to a project's files, gathered first so that a refusal or a dry run leaves none behind."""

import difflib
import os
from collections.abc import Callable
from copy import deepcopy

from gzhooks import disk
from gzhooks.config.load import read_file
from gzhooks.hosts.claude.settings import Settings, encode_settings, parse_settings


class Edits:
    def __init__(self, root: str) -> None:
        self.root = root
        self.changed: dict[str, bytes] = {}

    def read(self, name: str) -> bytes | None:
        """The file as it will be."""
        return (
            self.changed[name] if name in self.changed else read_file(self.root, name)
        )

    def write(self, name: str, data: bytes) -> None:
        if data != self.read(name):
            self.changed[name] = data

    def change_settings(self, name: str, change: Callable[[Settings], None]) -> None:
        """Leaves the file's own layout alone unless its meaning changes."""
        before = parse_settings(name, self.read(name))
        change(after := deepcopy(before))
        if after != before:
            self.write(name, encode_settings(after))

    def apply(self) -> None:
        for name, data in self.changed.items():
            disk.replace(os.path.join(self.root, name), data)

    def diff(self) -> str:
        lines: list[str] = []
        for name, data in self.changed.items():
            old, new = (
                text.decode(errors="replace").splitlines()
                for text in (read_file(self.root, name) or b"", data)
            )
            lines += list(difflib.unified_diff(old, new, name, name, lineterm="")) or [
                f"+++ {name} (empty)"
            ]
        return "\n".join(lines)
