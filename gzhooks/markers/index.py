"""The saved index of active runs, which is valid until one of its sources changes."""

from zlib import crc32

import msgspec
from msgspec import Struct

from gzhooks.markers.stamps import Stamp, read_bytes, read_sealed, unchanged
from gzhooks.pipeline import NextStep
from gzhooks.pipeline.scope import Scope
from gzhooks.project.layout import Project


class Details(Struct, frozen=True, omit_defaults=True):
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
    next_step: NextStep
    # The run has an event from a newer version.
    needs_upgrade: bool = False
    # A human has sent it back, and none has attested it since. Their words stay in the
    # ledger, out of the gate's way.
    sent_back: bool = False


class Marker(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a marker file holds: gzkit's keys in gzkit's order, then ours."""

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
        """True if the run opens this person's gate."""
        return "" in self.gzhooks.owners or person in self.gzhooks.owners

    @property
    def followed(self) -> bool:
        """True if another tool drives the run."""
        return self.gzhooks.driver != "gzhooks"

    @property
    def driven_by_gzkit(self) -> bool:
        return self.gzhooks.driver == "gzkit"

    @property
    def opens_files(self) -> bool:
        """True if the files in the run's scope may be written at this stage."""
        at_work = self.current_stage in ("implement", "verify")
        return at_work and not self.gzhooks.needs_upgrade

    @property
    def is_sent_back(self) -> bool:
        """True if a human has sent the run back, and its files are still open."""
        return self.gzhooks.sent_back and self.opens_files

    @property
    def awaits_attestation(self) -> bool:
        """True if the next step is a human's attestation, and nothing blocks it."""
        return self.gzhooks.next_step == "attest" and not self.blockers


class ActiveRun(Struct, frozen=True, array_like=True):
    marker: Marker
    scope: Scope
    base_commit: str | None = None


class AuditedPlan(Struct, frozen=True, array_like=True):
    """The unfinished OBPI whose plan passed the newest audit."""

    obpi_id: str
    scope: Scope


class Rules(Struct, frozen=True):
    """The paths that the gate has a rule for. The screen reads these as JSON."""

    root: str
    stamps: dict[str, Stamp]
    # How the paths of the ledger, the markers and the cache begin.
    reserved: tuple[str, ...]
    controls: tuple[str, ...]
    guarded: Scope


class Index(Struct, frozen=True):
    """All that the gate needs, with the stamps and checksums that keep it valid."""

    rules: Rules
    project: Project
    stamps: dict[str, Stamp]
    marker_crcs: dict[str, int]
    runs: tuple[ActiveRun, ...]
    plan: AuditedPlan | None = None

    def markers_of(self, person: str) -> list[Marker]:
        """The markers of the runs that count for this person."""
        return [run.marker for run in self.runs if run.marker.counts_for(person)]


_DECODER = msgspec.json.Decoder(Index)


def load_index(root: str) -> Index | None:
    """The saved index, unless it is damaged or a file that it rests on has changed."""
    try:
        index = _DECODER.decode(read_sealed(root, "index") or b"")
    except msgspec.DecodeError:
        return None
    if index.rules.root != root:
        return None
    if not (unchanged(index.rules.stamps) and unchanged(index.stamps)):
        return None
    for path, expected in index.marker_crcs.items():
        if crc32(read_bytes(path) or b"") != expected:
            return None
    return index


def on_top(markers: list[Marker]) -> list[Marker]:
    """One person's runs, less older ones that wait only to be attested or synced."""
    if len(markers) < 2:
        return markers  # The gate asks at each refusal, nearly always about one run.
    stuck = ("resume", "resolve", "upgrade")
    going_on = [each for each in markers if each.gzhooks.next_step not in stuck]
    # The time is in seconds, and ids count upwards.
    last = max(going_on, key=lambda each: (each.started_at, each.obpi_id), default=None)
    return [
        marker
        for marker in markers
        if marker is last or marker.gzhooks.next_step not in ("attest", "sync")
    ]


def id_to_type(marker: Marker, own: list[Marker]) -> str | None:
    """The id that a command needs, or None if the run is the reader's only one."""
    return None if own == [marker] else marker.obpi_id
