"""Tells the agent what changed, how to keep the change, and how to undo it."""

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING
from zlib import crc32

from gzhooks.gate import writes
from gzhooks.hints import Hint, NextCommand
from gzhooks.markers.conversations import CONVERSATIONS
from gzhooks.markers.index import Marker
from gzhooks.pipeline.scope import patterns_for
from gzhooks.project.layout import Project
from gzhooks.text import listed, quoted
from gzhooks.watch.changes import Interval, Violations, verified_by
from gzhooks.watch.memory import UNTRACKED, is_in_head

if TYPE_CHECKING:
    from gzhooks.pipeline.events import Edit

_MOST_LISTED = 20
_NOT_YOURS = "If a change is not yours, leave it as it is and tell the user."

_STAGE = ("update-index", "--add")
_FROM_STAGING = ("restore", "--")
_FROM_HEAD = ("restore", "--source=HEAD", "--staged", "--worktree", "--")
_REMOVE_STAGED = ("rm", "-f", "--")
_REMOVE_UNTRACKED = ("clean", "-f", "--")
# A version must be staged before it can be restored from there.
_IN_ORDER = (_STAGE, _FROM_STAGING, _FROM_HEAD, _REMOVE_STAGED, _REMOVE_UNTRACKED)
_LONGEST_COMMAND = 1000


def report(interval: Interval, found: Violations, started_ns: int, folder: str) -> str:
    """What to tell an agent in `folder`, whose program began at `started_ns`."""
    paragraphs = []
    if found.controls:
        paragraphs.append(_about_controls(found.controls))
    if found.ledger_files:
        paragraphs.append(_about_ledger(interval.project, found.ledger_files))

    verified: dict[Marker, list[str]] = defaultdict(list)
    # By the runs that cover them, since the way to keep a change depends on those.
    closed: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for path in found.files:
        marker = verified_by(interval, path)
        if marker:
            verified[marker].append(path)
        else:
            closed[_covering(interval, path)].append(path)
    for marker, paths in verified.items():
        undo = _Undo(interval, started_ns, folder)
        paragraphs.append(_about_verified(interval, marker, paths, undo))
    for paths in closed.values():
        undo = _Undo(interval, started_ns, folder)
        paragraphs.append(_about_closed(interval, paths, undo))

    text = "\n\n".join(filter(None, paragraphs))
    return f"gzhooks: {text}\n\n{_NOT_YOURS}" if text else ""


def _covering(interval: Interval, path: str) -> tuple[str, ...]:
    return tuple(run.marker.obpi_id for run in interval.runs if run.scope.covers(path))


def _about_controls(paths: list[str]) -> str:
    return (
        f"Files that control the pipeline gate have changed: {listed(paths)}\n"
        "A human decides on such changes. Unless the user asked for this one or "
        "approved it, put back what was there, and tell them."
    )


def _about_ledger(project: Project, paths: list[str]) -> str:
    advice = "To put back what was lost, and set aside what is damaged, run:"
    return (
        f"The pipeline's ledger, which only {project.program} commands may write, "
        f"has been altered: {listed(paths)}\n"
        f"{Hint(advice, project.program.repair_ledger())}"
    )


def _about_verified(
    interval: Interval, marker: Marker, paths: list[str], undo: "_Undo"
) -> str:
    differing = _unverified(interval.project, marker.obpi_id, paths)
    if differing is not None:
        paths = list(differing)
    if not paths:
        return ""
    for path in paths:
        if differing is None or not undo.may_restore(path):
            undo.by_hand.append(path)
        elif (edit := differing[path]) is None:
            undo.to_head(path)
        elif edit.after:
            undo.to_version(path, edit.after)
        else:
            undo.by_hand.append(path)  # The run was verified without this file.
    what = f"Files have changed since {marker.obpi_id} was verified"
    advice = "To keep the change, reopen the run. It must then be verified again:"
    keep = Hint(advice, writes.reopening(interval.project, marker))
    return f"{what}: {listed(paths, _MOST_LISTED)}\n{keep}\n{undo.advice()}"


def _about_closed(interval: Interval, paths: list[str], undo: "_Undo") -> str:
    memory = interval.memory
    for path in paths:
        was_clean = path not in memory.stamps
        if undo.may_restore(path) and (was_clean or path in memory.strays):
            undo.to_head(path)
            memory.strays.add(path)
        else:
            undo.by_hand.append(path)
            memory.strays.discard(path)
    what = "Guarded files have changed, and no run of yours opens them"
    keep = _how_to_keep(interval, paths)
    return f"{what}: {listed(paths, _MOST_LISTED)}\n{keep}\n{undo.advice()}"


def _how_to_keep(interval: Interval, paths: list[str]) -> str:
    gate = interval.gate
    if _covering(interval, paths[0]) or gate.index is None or gate.index.plan:
        # Something else is in the way, and the gate's refusal explains it.
        return str(gate.refusal(paths[0]))
    own = writes.widenable(gate.index, gate.person())
    if own:
        return str(writes.widening(gate.index, paths, own))
    start = interval.project.program.start(*patterns_for(paths, most=10))
    return str(Hint("To keep the change, name the work and its paths:", start))


def _unverified(
    project: Project, obpi_id: str, paths: list[str]
) -> "dict[str, Edit | None] | None":
    """Those of the files that are not as verified, each with the run's edit of it.

    A file with no edit was verified as HEAD has it. None means that the run has no
    edits on record, as when gzkit drives it.
    """
    from gzhooks.git.run import path_text
    from gzhooks.git.versions import blob_of
    from gzhooks.git.working_files import read_work_tree
    from gzhooks.git.worktrees import find_location
    from gzhooks.ledger.evidence import edits_on_disk
    from gzhooks.ledger.fold import fold

    obpi = fold(project).state.unfinished.get(obpi_id)
    evidence = obpi.run.verified if obpi and obpi.run else None
    if evidence is None or evidence.change is None:
        return None
    edits = edits_on_disk(project, evidence)
    if edits is None:
        return None

    path_by_name = {path_text(os.fsencode(path)): path for path in paths}
    where = find_location(project.root)
    selects = path_by_name.__contains__
    work = read_work_tree(where, selects)
    blobs, uncommitted = work.blobs(selects), work.uncommitted(selects)
    differing = {}
    for name, path in path_by_name.items():
        edit = edits.get(name)
        if edit is None:
            differs = name in uncommitted
        elif name in work.on_disk:
            differs = work.on_disk[name] != edit.after
        else:
            differs = blobs.get(name) != blob_of(edit.after)
        if differs:
            differing[path] = edit
    return differing


class _Undo:
    """Gathers the git commands that put files back, for a reader in `folder`.

    A file may also hold an edit that the user made since the last scan, and nothing
    tells the two apart. So the commands first save the files in an archive.
    """

    def __init__(self, interval: Interval, started_ns: int, folder: str) -> None:
        self._interval = interval
        self._started_ns = started_ns
        self._root = interval.status.root
        self._is_at_root = os.path.realpath(folder) == self._root
        self._arguments: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._restored: list[str] = []
        # These are left to the reader, since git would also discard other work.
        self.by_hand: list[str] = []

    def may_restore(self, path: str) -> bool:
        """True if git can put the file back without losing other work.

        An older change may be the user's own, and a moved HEAD may lack work.
        """
        if self._interval.has_moved:
            return False
        return self._interval.was_written_since(path, self._started_ns)

    def to_head(self, path: str) -> None:
        letters = self._interval.dirty[path]
        command: tuple[str, ...] = _REMOVE_STAGED
        if is_in_head(letters):
            command = _FROM_HEAD
        elif letters == UNTRACKED:
            command = _REMOVE_UNTRACKED
        self._arguments[command].append(path)
        self._restored.append(path)

    def to_version(self, path: str, version: str) -> None:
        """Restore the file to a mode and the id of a blob that the repository has."""
        mode, blob = version.split()
        # This option takes its path from the top, wherever git runs.
        from_top = self._interval.status.prefix + path
        self._arguments[_STAGE] += ["--cacheinfo", f"{mode},{blob},{from_top}"]
        self._arguments[_FROM_STAGING].append(path)
        self._restored.append(path)

    def advice(self) -> str:
        lines = []
        if self._restored:
            commands = " && ".join([*self._saving(), *self._restoring()])
            lines += ["To undo the change, keeping a copy, run:", f"  {commands}"]
        if self.by_hand:
            lines.append(
                f"Do not restore {listed(self.by_hand)} with git, which could discard "
                "other uncommitted work. To undo the change there, reverse only what "
                "you did, or ask the user."
            )
        return "\n".join(lines)

    def _saving(self) -> Iterator[str]:
        root = self._root
        present = [path for path in self._restored if os.path.lexists(f"{root}/{path}")]
        if not present:
            return
        archive = f"{CONVERSATIONS}/undone-{time.strftime('%Y%m%d-%H%M%S')}.tar"
        tar = ["tar", "-rf", archive]
        if not self._is_at_root:
            tar = ["tar", "-rf", f"{root}/{archive}", "-C", root]
        # With `./`, tar takes no name for an option.
        yield self._command_line(tar, [f"./{path}" for path in present])

    def _restoring(self) -> Iterator[str]:
        for command in _IN_ORDER:
            arguments = self._arguments[command]
            if not arguments:
                continue
            git = ["git"] if self._is_at_root else ["git", "-C", self._root]
            if command != _STAGE and any(map(_looks_like_a_pattern, arguments)):
                git.append("--literal-pathspecs")
            yield self._command_line([*git, *command], arguments)

    def _command_line(self, command: list[str], arguments: list[str]) -> str:
        line = str(NextCommand(*command, *arguments))
        if len(line) <= _LONGEST_COMMAND and all(map(str.isprintable, arguments)):
            return line
        # xargs may split the list anywhere, and an even count keeps options whole.
        xargs = NextCommand("xargs", "-0", "-n", "200", *command)
        return f"{xargs} < {quoted(self._list_file(arguments))}"

    def _list_file(self, arguments: list[str]) -> str:
        """Write the arguments to a file for xargs, and return its path."""
        data = b"".join(os.fsencode(argument) + b"\0" for argument in arguments)
        path = os.path.join(self._root, CONVERSATIONS, f"undo-{crc32(data):08x}")
        with open(path, "wb") as file:
            file.write(data)
        return path


def _looks_like_a_pattern(path: str) -> bool:
    return path.startswith(":") or any(character in path for character in "*?[\\")
