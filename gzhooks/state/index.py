"""Step 1 of a read: the active runs, believed only while every file that they came from is unchanged."""

from zlib import crc32

import msgspec
from msgspec import Struct

from gzhooks.config.layout import Project
from gzhooks.pipeline.scope import Scope
from gzhooks.state.stamps import Stamp, read_bytes, read_sealed, unchanged


class Details(Struct, frozen=True):
    """A marker's `gzhooks` key."""

    allowed_paths: tuple[str, ...]
    # The git identities whose gate the run opens. An empty one stands for everyone.
    owners: tuple[str, ...]
    holder: str
    driver: str
    adopted: bool
    revision: int
    head: str | None
    conflict: tuple[str, ...]
    missing: tuple[str, ...]


class Marker(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """gzkit's keys in gzkit's order, then ours."""

    obpi_id: str
    parent_adr: str | None
    lane: str
    entry: str
    execution_mode: str
    current_stage: str
    started_at: str
    updated_at: str
    receipt_state: str
    nonce: str | None = None
    blockers: tuple[str, ...]
    required_human_action: str | None
    next_command: str
    resume_point: str | None
    gzhooks: Details

    def counts_for(self, person: str) -> bool:
        return "" in self.gzhooks.owners or person in self.gzhooks.owners


class Active(Struct, frozen=True, array_like=True):
    marker: Marker
    scope: Scope


class AuditedPlan(Struct, frozen=True, array_like=True):
    """The unfinished OBPI whose plan passed the newest audit."""

    obpi_id: str
    scope: Scope


class Rules(Struct, frozen=True, array_like=True):
    """What the config guards. The gate's screen reads this part of the index, by position."""

    root: str
    stamps: dict[str, Stamp]
    ledger: str
    guarded: Scope


class Index(Struct, frozen=True, array_like=True):
    rules: Rules
    project: Project
    stamps: dict[str, Stamp]
    marker_crcs: dict[str, int]
    runs: tuple[Active, ...]
    plan: AuditedPlan | None = None


_DECODER = msgspec.json.Decoder(Index)


def load_index(root: str) -> Index | None:
    try:
        index = _DECODER.decode(read_sealed(root, "index") or b"")
    except msgspec.DecodeError:
        return None
    if (
        index.rules.root != root
        or not unchanged(index.rules.stamps)
        or not unchanged(index.stamps)
    ):
        return None
    for path, expected in index.marker_crcs.items():
        if crc32(read_bytes(path) or b"") != expected:
            return None
    return index


def read_state(root: str) -> Index:
    if index := load_index(root):
        return index
    from gzhooks.state.refresh import refresh

    return refresh(root)
