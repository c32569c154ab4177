"""Reads, from a commit, whether an ADR lets its runs close themselves."""

import posixpath
from collections import defaultdict
from contextlib import suppress

from gzhooks.briefs.reader import adr_mode, document_name, pick_adr
from gzhooks.change.snapshots import Snapshot
from gzhooks.errors import GzError


def allows_self_close(snapshot: Snapshot, adr_id: str | None) -> bool:
    """Whether the snapshot has this ADR, in exception mode."""
    if adr_id is None:
        return False
    adrs = defaultdict(list)
    for path in snapshot.files_under(_briefs_folder(snapshot)):
        name = document_name(posixpath.basename(path), "ADR-")
        if name:
            adrs[name].append(path)
    found = pick_adr(adrs, adr_id)
    return found is not None and is_exception_adr(snapshot, found)


def is_exception_adr(snapshot: Snapshot, path: str) -> bool:
    """Whether the file at this path is an ADR in exception mode."""
    is_named_so = document_name(posixpath.basename(path), "ADR-")
    if not (is_named_so and path.startswith(_briefs_folder(snapshot))):
        return False
    # An ADR that cannot be read allows nothing.
    with suppress(GzError):
        return adr_mode(path, snapshot.read(path) or b"") == "exception"
    return False


def _briefs_folder(snapshot: Snapshot) -> str:
    return f"{snapshot.project.config.briefs}/".removeprefix("./")
