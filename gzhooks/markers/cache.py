"""Writes the cache, and takes the stamps that its files rest on."""

import os
import time
from contextlib import suppress

from gzhooks import disk
from gzhooks.markers.stamps import Stamp, read_bytes, seal, stamp
from gzhooks.project.layout import CACHE

_COARSEST_TICK_NS = 2_000_000_000
_PATIENCE_MS = 25


def cache_folder(root: str) -> str:
    """The cache's folder, created if need be with a rule that makes git ignore it."""
    folder = os.path.join(root, CACHE)
    if read_bytes(f"{folder}/.gitignore") != b"*\n":
        disk.replace(f"{folder}/.gitignore", b"*\n", durable=False)
    return folder


def save(root: str, name: str, body: bytes) -> None:
    """Write a cache file if possible. A failure costs speed and nothing else."""
    with suppress(OSError):
        disk.replace(os.path.join(cache_folder(root), name), seal(body), durable=False)


class Stamper:
    """Stamps each file before it is read.

    A file that changed in the current tick of its file system's clock can change again
    and keep its stamp. So `add` waits for the next tick, and where that is far off, the
    stamps are not `reliable`.
    """

    def __init__(self, root: str) -> None:
        self._root = root
        self._patience = _PATIENCE_MS
        self._stamps: dict[str, Stamp] = {}
        self.reliable = True
        self._now = self._tick()

    def add(self, relative: str) -> Stamp:
        """Stamp the file at this path from the project's root, and return the stamp."""
        path = os.path.join(self._root, relative)
        found = stamp(path)
        while found and self.reliable and self._is_fresh(found):
            self._patience -= 1
            self._now = self._tick()
            if self._patience < 0:
                self.reliable = False
            elif self._is_fresh(found):
                time.sleep(0.001)
            found = stamp(path)
        # Of two stamps the first is kept, so that a change between them shows.
        return self._stamps.setdefault(path, found)

    def _is_fresh(self, found: list[int]) -> bool:
        """True if the file changed in the tick that we last saw, or soon after it."""
        _, _, changed_at, _ = found
        return 0 <= changed_at - self._now < _COARSEST_TICK_NS

    def take(self) -> dict[str, Stamp]:
        """Remove and return the stamps added since the last call."""
        stamps, self._stamps = self._stamps, {}
        return stamps

    def _tick(self) -> int:
        """The time by the file system's own clock."""
        try:
            folder = cache_folder(self._root)
            os.utime(folder)
            return os.stat(folder).st_ctime_ns
        except OSError:
            self.reliable = False
            return 0
