"""Stores and reads a change's edits: in its event or, if they are many, in a file.

The file has one edit on each line, and is named by the hash of those lines. That hash
also identifies a change whose edits are in the event.
"""

import hashlib
from collections.abc import Callable, Iterable
from functools import partial

import msgspec
from msgspec.structs import replace

from gzhooks import disk
from gzhooks.errors import GzError
from gzhooks.hints import Hint
from gzhooks.ledger.files import trimmed
from gzhooks.pipeline.events import (
    ArtifactRef,
    Edit,
    Entry,
    Evidence,
    StageCompleted,
    canonical,
)
from gzhooks.project.layout import Project, evidence_path, is_evidence_file

# Every fold of an unfinished run decodes its events, so they are kept small.
_MOST_IN_AN_EVENT = 64 * 1024
_EDITS = msgspec.json.Decoder(Edit)


def with_edits(evidence: Evidence, edits: list[Edit]) -> tuple[Evidence, bytes]:
    """The evidence with these edits, and the content of its file if it needs one."""
    listing = b"".join(canonical(edit) + b"\n" for edit in edits)
    change = hashlib.sha256(listing).hexdigest()
    if len(listing) <= _MOST_IN_AN_EVENT:
        return replace(evidence, change=change, edits=tuple(edits)), b""
    file = ArtifactRef("project", "evidence", evidence_path(change), change)
    return replace(evidence, change=change, edits_file=file), listing


def store_edits(project: Project, evidence: Evidence, edits: list[Edit]) -> Evidence:
    """The evidence with these edits. If they need a file, that is written."""
    evidence, listing = with_edits(evidence, edits)
    file = cited_file(evidence)
    if file:
        disk.replace(project.path(file), listing)
    return evidence


def cited_file(evidence: Evidence) -> str | None:
    """The path of the evidence's file. None if it has none in the evidence folder."""
    file = evidence.edits_file
    return file.path if file and is_evidence_file(file.path) else None


def files_cited_by(entries: Iterable[Entry]) -> set[str]:
    events = (entry.event for entry in entries)
    evidence = (each.evidence for each in events if isinstance(each, StageCompleted))
    return set(filter(None, map(cited_file, evidence)))


def read_edits(
    evidence: Evidence, read: Callable[[str], bytes | None]
) -> dict[str, Edit] | None:
    """The edits by path, or None if their file is missing or was altered."""
    path = cited_file(evidence)
    if path is None:
        return {edit.path: edit for edit in evidence.edits}
    listing = intact_listing(path, read(path))
    if listing is None:
        return None
    try:
        return {edit.path: edit for edit in _EDITS.decode_lines(listing)}
    except ValueError:
        return None


def intact_listing(path: str, data: bytes | None) -> bytes | None:
    """An evidence file as it was written, if it still matches its name.

    git or an editor may have changed its line endings since.
    """
    if data is None:
        return None
    lines = map(trimmed, data.splitlines())
    listing = b"".join(line + b"\n" for line in lines if line)
    is_intact = evidence_path(hashlib.sha256(listing).hexdigest()) == path
    return listing if is_intact else None


def edits_on_disk(project: Project, evidence: Evidence) -> dict[str, Edit] | None:
    """The edits by path, from the work tree. None if their file is gone or altered."""
    return read_edits(evidence, partial(disk.read_file, project.root))


def require_edits(project: Project, evidence: Evidence) -> dict[str, Edit]:
    edits = edits_on_disk(project, evidence)
    if edits is None:
        hint = Hint("To restore it:", project.program.repair_ledger())
        raise GzError("EVIDENCE_LOST", "The run's evidence file is gone.", hint)
    return edits
