"""The file of spare copies, in the worktree's git folder."""

import hashlib
import os
from contextlib import suppress

import msgspec

from gzhooks import disk
from gzhooks.config.locate import climb


class Copy(msgspec.Struct, frozen=True, omit_defaults=True):
    """An event, and where it was last seen."""

    obpi_id: str
    payload_hash: str
    line: str
    branch: str | None
    # A commit that does not hold the event, and nor does any before it.
    base: str | None
    # Without this, the branch goes by its name.
    branch_id: str | None = None
    # If a detached HEAD was being rebased, the commit that it came from.
    rebased_from: str | None = None
    # A commit that git has abandoned may hold the event, as after an aborted rebase.
    # So the event counts as committed only if a ref leads to it.
    needs_a_ref: bool = False


class ChainFields(msgspec.Struct, frozen=True):
    """What names an event and places it in its chain."""

    id: str = ""
    event_id: str = ""
    payload_hash: str = ""
    prev: str | None = None
    revision: int = 0
    ts: str = ""


def chain_fields(line: str | bytes) -> ChainFields:
    """An empty one, if the line is not an event."""
    try:
        return msgspec.json.decode(line, type=ChainFields)
    except (ValueError, RecursionError):
        return ChainFields()


def copies_path(root: str, folder: str | None) -> str | None:
    """`folder` is the worktree's git folder, or None outside a repository."""
    if folder is None:
        return None
    # One worktree can hold several projects, so the name comes from this one's place.
    name = hashlib.sha256(os.fsencode(place_in_worktree(root))).hexdigest()[:12]
    return os.path.join(folder, "gzhooks", f"pending-{name}.jsonl")


def place_in_worktree(root: str) -> str:
    return os.path.relpath(root, climb(root)[-1])


def read_copies(path: str) -> list[Copy]:
    copies = []
    with suppress(FileNotFoundError), open(path, "rb") as file:
        for line in file:
            with suppress(ValueError):
                copies.append(msgspec.json.decode(line, type=Copy))
    return copies


def write_copies(path: str, copies: list[Copy]) -> None:
    disk.replace(path, msgspec.json.Encoder().encode_lines(copies))
