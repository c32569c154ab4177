"""Finds the changes since the last scan that the gate would not have allowed.

An `Interval` knows which files were touched, and which of those are git's doing. Three
kinds of the rest are violations: a closed file, a control file in which something that
matters to the gate has changed, and a ledger file that was not just appended to.
"""

import os
import stat
from functools import cached_property
from zlib import crc32

from msgspec import Struct

from gzhooks.gate.writes import Gate
from gzhooks.git.masks import Masks
from gzhooks.git.pinned_config import spawn_git
from gzhooks.markers.index import Marker, on_top
from gzhooks.markers.stamps import read_bytes, stamp
from gzhooks.pipeline.scope import compile_scope
from gzhooks.project import find_root
from gzhooks.project.layout import (
    CONFIG,
    OUTSIDE_EVIDENCE,
    REPAIRED,
    is_cache,
    is_evidence_file,
)
from gzhooks.shortcuts import parse_json
from gzhooks.watch.memory import (
    UNTRACKED,
    GitStatus,
    Memory,
    is_in_head,
    is_staged_or_unmerged,
)

# Files are stamped by a coarser clock than ours, which lags by up to a tick.
_TICK_NS = 10_000_000
_CHUNK_BYTES = 1024 * 1024
_NO_FILE = "no file"


class Violations(Struct):
    """The changed paths to report, by kind."""

    controls: list[str]
    ledger_files: list[str]
    files: list[str]


class Interval:
    """What happened between the last scan and this one."""

    def __init__(self, status: GitStatus, memory: Memory) -> None:
        self.status = status
        self.memory = memory
        self.gate = Gate(status.root)
        self.project = self.gate.project
        self.runs = self.gate.index.runs if self.gate.index else ()
        self.masks = Masks(status.root)
        self.dirty = {
            path: letters
            for path, letters in status.dirty().items()
            if letters != UNTRACKED or not self.masks.is_placeholder(path)
        }

        watched = [path for path in self.dirty if self._is_watched(path)]
        watched += [*self.gate.controls, REPAIRED]
        self.stamps = {path: stamp(self.project.path(path)) for path in watched}
        paths = self.stamps.keys() | memory.stamps.keys()
        # Those that have become dirty or clean, or that have been written again.
        self.touched = sorted(path for path in paths if self._differs(path))

        # Whether there was a commit, a checkout, a merge, a reset or a stash. Without
        # a memory we cannot tell, and take it that there was.
        self.has_moved = status.position != memory.position

    @cached_property
    def own_markers(self) -> list[Marker]:
        person = self.gate.person()
        own = [run.marker for run in self.runs if run.marker.counts_for(person)]
        return on_top(own)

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
        """True if a merge, a checkout or a stash explains the file as it is."""
        letters = self.dirty.get(path)
        if letters is None:
            return self.has_moved
        return self.status.is_merging and is_staged_or_unmerged(letters)

    def is_only_revealed(self, path: str) -> bool:
        """True if the file was not written, and a reset or a new rule brings it up."""
        if not (self.has_moved or CONFIG in self.touched):
            return False
        return not self.was_written_since(path, self.memory.looked_at_ns)

    def was_written_since(self, path: str, moment_ns: int) -> bool:
        return self.written_at(path) >= moment_ns - _TICK_NS

    def written_at(self, path: str) -> int:
        """When the file last changed, in nanoseconds. If gone, its folder tells."""
        full_path = self.project.path(path)
        while not os.path.lexists(full_path):
            full_path = os.path.dirname(full_path)
        return os.lstat(full_path).st_ctime_ns

    def add_to_known(self, path: str) -> bool:
        """Add the file's content to those that are known. False if it already was."""
        is_absent = self.masks.is_placeholder(path)
        content = path, _NO_FILE if is_absent else _fingerprint(self.project.path(path))
        is_new = content not in self.memory.known
        self.memory.known.add(content)
        return is_new

    def remember(self) -> None:
        """Make the end of this interval the start of the next."""
        memory = self.memory
        memory.position = self.status.position
        memory.checksum = self.status.checksum
        memory.stamps = self.stamps
        memory.strays.intersection_update(self.dirty)
        memory.was_gate_on = self.project.config.gate != "off"
        # While the ledger cannot be read, the runs are taken to be as they were.
        if self.gate.index:
            open_runs = [marker for marker in self.own_markers if marker.opens_files]
            memory.open_scopes = [marker.gzhooks.allowed_paths for marker in open_runs]


def find_violations(interval: Interval) -> Violations:
    """The changes to report. They go into the memory, so each is found only once."""
    controls = _changed_controls(interval)
    ledger_files = _altered_ledger_files(interval)
    closed = (path for path in interval.touched if _is_closed(interval, path))
    files = [path for path in closed if _is_agents_doing(interval, path)]
    if interval.project.config.gate == "off":
        # The change that switches the gate off is still reported.
        return Violations(controls if interval.memory.was_gate_on else [], [], [])
    return Violations(controls, ledger_files, files)


def accept_all(interval: Interval) -> None:
    """Remember every change, and hold none of them against the agent."""
    for path in interval.touched:
        interval.add_to_known(path)
    interval.memory.strays.difference_update(interval.touched)
    _changed_controls(interval)
    _altered_ledger_files(interval)
    interval.remember()


def verified_by(interval: Interval, path: str) -> Marker | None:
    """The person's run that has verified the file, unless another run opens it."""
    covering = [
        run.marker
        for run in interval.runs
        if run.marker in interval.own_markers and run.scope.covers(path)
    ]
    if not covering or path.startswith(OUTSIDE_EVIDENCE):
        return None
    for marker in covering:
        details = marker.gzhooks
        if marker.opens_files or details.conflict or details.needs_upgrade:
            return None
    return covering[-1]


def _is_closed(interval: Interval, path: str) -> bool:
    """True if no run opens the file, or one has verified it."""
    project = interval.project
    # Our own commands write briefs and the files in `.gzkit/`.
    if path.startswith((".gzkit/", project.config.briefs + "/")):
        return False
    if path in interval.gate.controls or project.is_ledger(path):
        return False
    if verified_by(interval, path):
        return True
    # To put a file back as it is in HEAD is how a stray change is undone.
    return path in interval.dirty and interval.gate.judge(path) is not None


def _is_agents_doing(interval: Interval, path: str) -> bool:
    if not interval.add_to_known(path):
        return False
    if interval.is_gits_doing(path) or interval.is_only_revealed(path):
        return False
    if _was_merged_back(interval, path):
        return False
    folder = os.path.dirname(interval.project.path(path))
    if find_root(folder) != interval.project.root:
        # A project within this one has its own rules.
        return False
    marker = verified_by(interval, path)
    if marker:
        return _was_written_since_verifying(interval, path, marker)
    return not _was_written_while_open(interval, path)


def _was_merged_back(interval: Interval, path: str) -> bool:
    """True if a pull or a rebase put the file's changes aside and merged them back."""
    if not interval.has_moved or path not in interval.memory.stamps:
        return False
    # git writes its index after the files, so a later write was not git's.
    index_file = os.path.join(interval.status.git_folder, "index")
    return interval.written_at(path) <= interval.written_at(index_file)


def _was_written_while_open(interval: Interval, path: str) -> bool:
    """True if a run opened the file at the last scan, and outlasted the write."""
    scopes = map(compile_scope, interval.memory.open_scopes)
    if not any(scope.covers(path) for scope in scopes):
        return False
    ledger_files = filter(interval.project.is_ledger, interval.touched)
    ended_at = max(map(interval.written_at, ledger_files), default=0)
    return interval.written_at(path) <= ended_at


def _was_written_since_verifying(interval: Interval, path: str, marker: Marker) -> bool:
    from datetime import datetime

    verified_at = datetime.fromisoformat(marker.updated_at).timestamp()
    return interval.was_written_since(path, int(verified_at * 1e9))


def _changed_controls(interval: Interval) -> list[str]:
    """The control files that the agent changed. Remembers each one's fingerprint."""
    touched = [path for path in interval.touched if path in interval.gate.controls]
    if not touched:
        return []
    from gzhooks.agents import control_keys, is_local

    remembered = interval.memory.controls
    changed = []
    for path in touched:
        before = remembered.get(path)
        now = _control_fingerprint(interval.project.path(path), control_keys(path))
        remembered[path] = now
        if before:
            # What the file held before is no news, if it is put back.
            interval.memory.known.add((path, before))
        elif not _was_just_written(interval, path):
            continue
        if not is_local(path) and interval.is_gits_doing(path):
            continue
        if (path, now) not in interval.memory.known:
            changed.append(path)
    return changed


def _was_just_written(interval: Interval, path: str) -> bool:
    """True if the file exists, and was written since the last scan."""
    since = interval.memory.looked_at_ns
    exists = bool(interval.stamps.get(path)) and not interval.masks.is_placeholder(path)
    return exists and interval.was_written_since(path, since)


def _control_fingerprint(full_path: str, keys: tuple[str, ...]) -> str:
    """A fingerprint of the part of a control file that matters to the gate.

    A host keeps other things in its settings, and writes them itself.
    """
    data = read_bytes(full_path)
    settings = parse_json(data or b"{}") if keys else None
    if isinstance(settings, dict):
        data = ascii([settings.get(key) for key in keys]).encode()
    return f"control {crc32(data or b'')}"


def _altered_ledger_files(interval: Interval) -> list[str]:
    """The ledger files that were tampered with. Remembers each one's extent."""
    extents = interval.memory.extents
    altered = []
    for path in filter(interval.project.is_ledger, interval.touched):
        if interval.has_moved:
            # git may have merged uncommitted events anew, so only HEAD's must last.
            extents.pop(path, None)
        data = read_bytes(interval.project.path(path))
        if not _is_explained(interval, path) and not _is_intact(interval, path, data):
            altered.append(path)
        extents.pop(path, None)
        if path in interval.dirty and not is_evidence_file(path):
            extents[path] = _extent(data or b"")
    return [path for path in altered if interval.add_to_known(path)]


def _is_explained(interval: Interval, path: str) -> bool:
    """True if a repair of the ledger, or git, explains the change."""
    has_memory = interval.memory.position is not None
    if has_memory and REPAIRED in interval.touched:
        return True
    return interval.is_gits_doing(path) or interval.is_only_revealed(path)


def _is_intact(interval: Interval, path: str, data: bytes | None) -> bool:
    """True if a ledger file only gained events, or an evidence file fits its name."""
    if is_evidence_file(path):
        from gzhooks.ledger.evidence import intact_listing

        return intact_listing(path, data) is not None
    length, checksum = _earlier_extent(interval, path)
    data = data or b""
    if crc32(memoryview(data)[:length]) != checksum:
        return False
    if path in interval.project.closed_ledgers:
        # What gzkit appends to its own ledger is not ours to judge.
        return True
    added = data[length:].splitlines()
    are_events = all(b'"payload_hash"' in line for line in added if line.strip())
    # The gate has checked the hash of each new event, in order to read the runs.
    is_damaged = getattr(interval.gate.fault, "code", None) == "LEDGER_DAMAGED"
    return are_events and not (added and is_damaged)


def _earlier_extent(interval: Interval, path: str) -> tuple[int, int]:
    """The file's extent at the last scan. If it was clean then, that is HEAD's."""
    if path in interval.memory.extents:
        return interval.memory.extents[path]
    committed = None
    if is_in_head(interval.dirty.get(path, "")):
        show = ("cat-file", "--filters", f"HEAD:./{path}")
        committed = spawn_git(interval.project.root, *show)
    return _extent(committed or b"")


def _extent(data: bytes) -> tuple[int, int]:
    """The length and CRC of the whole lines. The next append removes a torn one."""
    length = data.rfind(b"\n") + 1
    return length, crc32(memoryview(data)[:length])


def _fingerprint(full_path: str) -> str:
    """A short text that differs wherever git would see a difference in the file."""
    try:
        mode = os.lstat(full_path).st_mode
        if stat.S_ISLNK(mode):
            return f"link to {os.readlink(full_path)}"
        if not stat.S_ISREG(mode):
            return _NO_FILE
        checksum = 0
        with open(full_path, "rb") as file:
            while piece := file.read(_CHUNK_BYTES):
                checksum = crc32(piece, checksum)
    except OSError:
        return _NO_FILE
    return f"{mode & stat.S_IXUSR} {checksum}"
