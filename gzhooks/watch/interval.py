"""What happened between two looks, and which of it git did."""

import os
import stat
from functools import cached_property
from zlib import crc32

from gzhooks.config.layout import CONFIG, MENDED, is_cache
from gzhooks.gate.writes import Gate
from gzhooks.state.index import Marker
from gzhooks.state.stamps import stamp
from gzhooks.watch.memory import Memory
from gzhooks.watch.survey import UNTRACKED, Survey, is_staged_or_unmerged

# Files are stamped by a coarser clock than ours, which lags by up to a tick.
_TICK_NS = 10_000_000
_PIECE = 1024 * 1024


class Interval:
    def __init__(self, survey: Survey, memory: Memory) -> None:
        self.survey = survey
        self.memory = memory
        self.gate = Gate(survey.root)
        self.project = self.gate.project
        self.runs = self.gate.index.runs if self.gate.index else ()
        self.dirty = survey.dirty()

        watched = [path for path in self.dirty if self._is_watched(path)]
        watched += [*self.gate.controls, MENDED]
        self.stamps = {path: stamp(self.project.path(path)) for path in watched}
        paths = self.stamps.keys() | memory.stamps.keys()
        # Those that have become dirty or clean, or that have been written again.
        self.touched = sorted(path for path in paths if self._differs(path))

        # Whether there was a commit, a checkout, a merge, a reset or a stash. Without
        # a memory we cannot tell, and take it that there was.
        self.has_moved = survey.position != memory.position

    @cached_property
    def own_markers(self) -> list[Marker]:
        person = self.gate.person()
        return [run.marker for run in self.runs if run.marker.counts_for(person)]

    def _is_watched(self, path: str) -> bool:
        if self.project.is_ledger(path):
            return True
        if is_cache(path):
            return False
        if any(run.scope.covers(path) for run in self.runs):
            return True
        is_scratch = self.dirty[path] == UNTRACKED and self.gate.is_scratch(path)
        return self.gate.guarded.covers(path) and not is_scratch

    def _differs(self, path: str) -> bool:
        if path not in self.stamps or path not in self.memory.stamps:
            return True
        return self.stamps[path] != self.memory.stamps[path]

    def is_gits_doing(self, path: str) -> bool:
        """Whether a merge, a checkout or a stash accounts for the file as it is."""
        letters = self.dirty.get(path)
        if letters is None:
            return self.has_moved
        return self.survey.is_merging and is_staged_or_unmerged(letters)

    def came_into_view(self, path: str) -> bool:
        """Whether the file is as it was, and only a reset or a new rule shows it."""
        if not (self.has_moved or CONFIG in self.touched):
            return False
        return not self.was_written_since(path, self.memory.looked_at_ns)

    def was_written_since(self, path: str, moment_ns: int) -> bool:
        return self.written_at(path) >= moment_ns - _TICK_NS

    def written_at(self, path: str) -> int:
        """In nanoseconds. For a file that is gone, its folder tells."""
        full_path = self.project.path(path)
        while not os.path.lexists(full_path):
            full_path = os.path.dirname(full_path)
        return os.lstat(full_path).st_ctime_ns

    def take_note(self, path: str) -> bool:
        """Add the file's content to those that are known. False if it already was."""
        content = (path, _fingerprint(self.project.path(path)))
        is_new = content not in self.memory.known
        self.memory.known.add(content)
        return is_new


def _fingerprint(full_path: str) -> str:
    """Differs wherever git would see a difference."""
    try:
        mode = os.lstat(full_path).st_mode
        if stat.S_ISLNK(mode):
            return f"link to {os.readlink(full_path)}"
        if not stat.S_ISREG(mode):
            return "no file"
        checksum = 0
        with open(full_path, "rb") as file:
            while piece := file.read(_PIECE):
                checksum = crc32(piece, checksum)
    except OSError:
        return "no file"
    return f"{mode & stat.S_IXUSR} {checksum}"
