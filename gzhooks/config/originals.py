"""What each file held before `gz init` changed it, for `gz uninstall` to give back.

Taking our part out again cannot always restore a file's layout, nor tell whether there
was a file at all. The record is kept in the worktree's git folder.
"""

import hashlib
import os
from contextlib import suppress

import msgspec

from gzhooks import disk
from gzhooks.config.planned import PlannedFiles, remove_with_empty_folders
from gzhooks.git.whereabouts import find_whereabouts


class _Original(msgspec.Struct):
    content: bytes | None
    # The hash of what we wrote in its place.
    replacement: str


class Originals:
    def __init__(self, root: str) -> None:
        where = find_whereabouts(root)
        project = hashlib.sha256(where.prefix).hexdigest()[:12]
        self._root = root
        self._path = os.path.join(
            where.git_folder, "gzhooks", f"originals-{project}.json"
        )
        self._files: dict[str, _Original] = {}
        with suppress(msgspec.DecodeError):
            saved = disk.read_file(root, self._path) or b""
            self._files = msgspec.json.decode(saved, type=dict[str, _Original])

    def note(self, planned: PlannedFiles) -> None:
        """Call this before the plan is applied."""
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
        with suppress(FileNotFoundError):
            remove_with_empty_folders(self._path)


def _hash(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()
