"""Repairs the ledger without losing a byte. No other module rewrites it.

The caller holds the lock. Each public function returns what it did, for the user.
"""

from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain

from msgspec import Struct

from gzhooks import disk
from gzhooks.ledger.committed import committed_versions, first_committed
from gzhooks.ledger.evidence import files_cited_by, intact_listing
from gzhooks.ledger.files import append, ledger_files, set_aside, whole_part
from gzhooks.ledger.fold import read_all
from gzhooks.ledger.rows import CONFLICT_MARKERS, Damage
from gzhooks.ledger.validate import check_line, intact_entry
from gzhooks.pipeline import ids
from gzhooks.pipeline.events import KINDS, Entry
from gzhooks.pipeline.followed import Row
from gzhooks.project.layout import Project
from gzhooks.text import counted, listed


class _SortedLines(Struct):
    """One file's lines, sorted by what a repair does with them."""

    kept: list[bytes] = []
    unreadable: list[bytes] = []
    # Pipeline rows in a file of gzkit's, by OBPI.
    misplaced: dict[str, list[bytes]] = {}
    conflicts: int = 0


def repair_files(project: Project) -> list[str]:
    """Remove conflict markers, set damage aside, and move our rows out of gzkit's."""
    gzkits = project.closed_ledgers
    done = []
    # Ours come first, since rows are moved into them.
    for name in sorted(ledger_files(project), key=lambda name: name in gzkits):
        with ExitStack() as stack:
            if name in gzkits:
                stack.enter_context(disk.locked(project.path(name + ".lock")))
            found = _sort_lines(project.path(name), name in gzkits)
            done += _rewrite(project, name, found)
    return done


def _rewrite(project: Project, name: str, found: _SortedLines) -> list[str]:
    done = []
    if found.conflicts:
        conflicts = counted(found.conflicts, "conflict")
        done.append(f"{name}: kept both sides of {conflicts}.")
    if found.unreadable:
        saved = set_aside(project, name, b"".join(found.unreadable))
        count = counted(len(found.unreadable), "unreadable line")
        done.append(f"{name}: saved {count} in {saved}.")
    for obpi_id, lines in found.misplaced.items():
        done += append(project, obpi_id, lines)
        rows, target = counted(len(lines), "row"), project.ledger_for(obpi_id)
        done.append(f"{name}: moved {rows} of {obpi_id} to {target}.")
    if done:
        disk.replace(project.path(name), b"".join(found.kept))
    return done


def _sort_lines(path: str, belongs_to_gzkit: bool) -> _SortedLines:
    found = _SortedLines()
    with open(path, "rb") as file:
        for line in _without_conflict_markers(file, found):
            whole = 0 if line.endswith(b"\n") else whole_part(line)
            if whole:
                # A last row without its newline is kept, but not what trails it.
                if line[whole:]:
                    found.unreadable.append(line[whole:])
                line = line[:whole] + b"\n"
            try:
                obpi_id = _pipeline_subject(check_line(line))
            except Damage:
                found.unreadable.append(line)
                continue
            if belongs_to_gzkit and obpi_id:
                found.misplaced.setdefault(obpi_id, []).append(line)
            else:
                found.kept.append(line)
    return found


def _without_conflict_markers(
    lines: Iterable[bytes], found: _SortedLines
) -> Iterator[bytes]:
    """Yields both sides of each conflict, and a line that both hold only once."""
    in_conflict = False
    seen: set[bytes] = set()
    for line in lines:
        # git indents no marker. An indented one is damage, which is saved.
        if line.removeprefix(BOM_UTF8).startswith(CONFLICT_MARKERS):
            if not in_conflict:
                found.conflicts += 1
                seen = set()
            in_conflict = not line.startswith(b">")
        elif not in_conflict:
            yield line
        elif line not in seen:
            seen.add(line)
            yield line


def _pipeline_subject(parsed: Entry | Row | None) -> str:
    """The OBPI that a `pipeline-*` row is about. Empty for any other line."""
    if isinstance(parsed, Entry):
        return parsed.event.id
    if parsed and parsed.text("event") in KINDS and ids.is_valid(parsed.text("id")):
        return parsed.text("id")
    return ""


def restore_dropped(project: Project) -> list[str]:
    """Bring back the events that git's history has and the ledger should."""
    dropped = _dropped_events(project)
    lines = defaultdict(list)
    for entry in sorted(dropped, key=lambda entry: entry.event.revision):
        lines[entry.event.id].append(entry.line + b"\n")
    done = []
    for obpi_id in lines:
        done += append(project, obpi_id, lines[obpi_id])
    if dropped:
        count = counted(len(dropped), "event")
        done.append(f"Restored {count} of {listed(list(lines))} from git's history.")
    return done


def _dropped_events(project: Project) -> list[Entry]:
    """The events that this branch once committed and now lacks, with predecessors."""
    present: set[str] = set()
    needed: set[str] = set()
    for history in read_all(project).values():
        present.update(entry.event.payload_hash for entry in history.entries)
        needed.update(history.obpi.missing)
    dropped = _events_in_history(project, present, "HEAD", "MERGE_HEAD")
    needed |= {entry.event.prev for entry in dropped.values() if entry.event.prev}
    earlier = predecessors_in_history(project, present | dropped.keys(), needed)
    return [*dropped.values(), *earlier]


def predecessors_in_history(
    project: Project, present: set[str], needed: set[str]
) -> list[Entry]:
    """The needed events that are not present, and theirs in turn, from any commit."""
    needed = needed - present
    if not needed:
        return []
    elsewhere = _events_in_history(project, present, "--all", "--reflog")
    found = []
    while needed:
        entry = elsewhere.pop(needed.pop(), None)
        if entry:
            found.append(entry)
            needed.add(entry.event.prev or "")
    return found


def _events_in_history(
    project: Project, present: set[str], *revisions: str
) -> dict[str, Entry]:
    """The intact events that are not present, each with its line as committed."""
    found = {}
    first = first_committed(project.root, project.ledgers, *revisions)
    for payload_hash, line in first.items():
        entry = None if payload_hash in present else intact_entry(line)
        if entry:
            found[payload_hash] = Entry(entry.event, line)
    return found


def restore_edited(project: Project) -> list[str]:
    """Put back each event whose time or actor is not as it was first committed."""
    first = first_committed(project.root, project.ledgers, "HEAD", "MERGE_HEAD")
    files = {
        name: (disk.read_file(project.root, name) or b"").splitlines(keepends=True)
        for name in ledger_files(project)
    }
    entries = {line: intact_entry(line) for lines in files.values() for line in lines}
    spellings = {entry.line for entry in entries.values() if entry}
    replacements = {}
    for line, entry in entries.items():
        first_line = first.get(entry.event.payload_hash) if entry else None
        original = intact_entry(first_line) if first_line else None
        if first_line and original and original.line not in spellings:
            replacements[line] = first_line + b"\n"
    done = []
    for name, lines in files.items():
        edited = [line for line in lines if line in replacements]
        if edited:
            saved = set_aside(project, name, b"".join(edited))
            restored = (replacements.get(line, line) for line in lines)
            disk.replace(project.path(name), b"".join(restored))
            events = counted(len(edited), "edited event")
            done.append(f"{name}: put back {events}, and saved the edits in {saved}.")
    return done


def restore_evidence(project: Project, spare: list[bytes]) -> list[str]:
    """Bring back the evidence files that events cite, from `spare` copies or git."""
    histories = read_all(project).values()
    entries = (each for history in histories for each in history.entries)
    done = []
    for path in sorted(files_cited_by(entries)):
        present = disk.read_file(project.root, path)
        if intact_listing(path, present) is not None:
            continue
        copies = chain(spare, committed_versions(project, path))
        listings = (intact_listing(path, each) for each in copies)
        listing = next(filter(None, listings), None)
        if listing is None:
            continue
        if present:
            done.append(f"{path}: saved it in {set_aside(project, path, present)}.")
        disk.replace(project.path(path), listing)
        done.append(f"Restored {path}.")
    return done
