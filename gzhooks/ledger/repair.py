"""Mends the ledger without losing a byte: the one place that rewrites it. The caller holds the lock."""

from collections import defaultdict
from contextlib import ExitStack, suppress

from msgspec import Struct

from gzhooks import disk
from gzhooks.config.layout import Project
from gzhooks.ledger.append import append, set_aside
from gzhooks.ledger.committed import added_lines
from gzhooks.ledger.files import BOM, ledger_files, whole_part
from gzhooks.ledger.fold import read_all
from gzhooks.ledger.rows import CONFLICT_MARKERS, Damage
from gzhooks.ledger.validate import check_line
from gzhooks.pipeline import ids
from gzhooks.pipeline.events import KINDS, Entry
from gzhooks.pipeline.followed import Row
from gzhooks.text import counted, listed


class _Sorted(Struct):
    kept: list[bytes] = []
    unreadable: list[bytes] = []
    # Pipeline rows in a file of gzkit's, by OBPI.
    misplaced: dict[str, list[bytes]] = {}
    conflicts: int = 0


def mend_files(project: Project) -> list[str]:
    """Remove conflict markers, set damaged lines aside, and move our rows out of gzkit's ledger."""
    gzkits = project.closed_ledgers
    done = []
    # Ours come first, since rows are moved into them.
    for name in sorted(ledger_files(project), key=lambda name: name in gzkits):
        with ExitStack() as stack:
            if name in gzkits:
                stack.enter_context(disk.locked(project.path(name + ".lock")))
            done += _mend(project, name, _sort(project.path(name), name in gzkits))
    return done


def _mend(project: Project, name: str, found: _Sorted) -> list[str]:
    done = []
    if found.conflicts:
        done.append(
            f"{name}: kept both sides of {counted(found.conflicts, 'conflict')}."
        )
    if found.unreadable:
        saved = set_aside(project, name, b"".join(found.unreadable))
        done.append(
            f"{name}: saved {counted(len(found.unreadable), 'unreadable line')} in {saved}."
        )
    for obpi_id, lines in found.misplaced.items():
        done += append(project, obpi_id, lines)
        done.append(
            f"{name}: moved {counted(len(lines), 'row')} of {obpi_id} to {project.ledger_for(obpi_id)}."
        )
    if done:
        disk.replace(project.path(name), b"".join(found.kept))
    return done


def _sort(path: str, belongs_to_gzkit: bool) -> _Sorted:
    found = _Sorted()
    # The lines of the conflict being read, since both sides can hold the same one.
    in_conflict: set[bytes] | None = None
    with open(path, "rb") as file:
        for line in file:
            if line.removeprefix(BOM).startswith(CONFLICT_MARKERS):
                found.conflicts += in_conflict is None
                in_conflict = None if line.startswith(b">") else in_conflict or set()
                continue
            if in_conflict is not None:
                if line in in_conflict:
                    continue
                in_conflict.add(line)
            if not line.endswith(b"\n") and (whole := whole_part(line)):
                found.unreadable += filter(None, [line[whole:]])
                line = line[:whole] + b"\n"
            try:
                obpi_id = _pipeline_subject(check_line(line))
            except Damage:
                found.unreadable.append(line)
                continue
            is_misplaced = belongs_to_gzkit and obpi_id
            (
                found.misplaced.setdefault(obpi_id, []) if is_misplaced else found.kept
            ).append(line)
    return found


def _pipeline_subject(parsed: Entry | Row | None) -> str:
    if (
        isinstance(parsed, Row)
        and parsed.text("event") in KINDS
        and ids.is_valid(parsed.text("id"))
    ):
        return parsed.text("id")
    return parsed.event.id if isinstance(parsed, Entry) else ""


def restore_dropped(project: Project) -> list[str]:
    """Bring back events that this branch once committed, and missing predecessors from any branch."""
    histories = read_all(project)
    present = {
        entry.event.payload_hash
        for history in histories.values()
        for entry in history.entries
    }
    needed = {key for history in histories.values() for key in history.obpi.missing}
    dropped = _events_in_history(project, present, "HEAD", "MERGE_HEAD")
    needed |= {entry.event.prev for entry in dropped.values() if entry.event.prev}
    if needed := needed - present - dropped.keys():
        elsewhere = _events_in_history(project, present, "--all", "--reflog")
        while needed:
            if entry := elsewhere.pop(needed.pop(), None):
                dropped[entry.event.payload_hash] = entry
                needed.add(entry.event.prev or "")
    lines = defaultdict(list)
    for entry in sorted(dropped.values(), key=lambda entry: entry.event.revision):
        lines[entry.event.id].append(entry.line + b"\n")
    done = [
        notice
        for obpi_id in lines
        for notice in append(project, obpi_id, lines[obpi_id])
    ]
    if lines:
        done.append(
            f"Restored {counted(len(dropped), 'event')} of {listed(list(lines))} from git's history."
        )
    return done


def _events_in_history(
    project: Project, present: set[str], *revisions: str
) -> dict[str, Entry]:
    """The intact events that are not present, each with its line as it was committed."""
    found = {}
    for _, line in added_lines(project, *revisions):
        with suppress(Damage):
            if (
                isinstance(parsed := check_line(line), Entry)
                and parsed.event.payload_hash not in present
            ):
                found[parsed.event.payload_hash] = Entry(
                    parsed.event, line.removeprefix(BOM)
                )
    return found
