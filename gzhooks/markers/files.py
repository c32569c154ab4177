"""The marker files: what they should hold, where they differ, and how to rebuild them.

Each active run has a marker under its own id, and the run that was updated last has a
second one under a shared name. Their times come from events, so the same events give
the same bytes. gzkit writes markers to the same folder, so a file that differs from
ours is not always wrong.
"""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Literal

import msgspec
from msgspec import Struct

from gzhooks import disk
from gzhooks.errors import GzError
from gzhooks.hints import Program
from gzhooks.markers.index import Details, Marker
from gzhooks.markers.stamps import read_bytes
from gzhooks.pipeline import guidance, ids
from gzhooks.pipeline.state import Obpi, Run
from gzhooks.project.layout import LATEST_MARKER, MARKERS, PLANS, Project
from gzhooks.text import file_text

# gzkit fails its own checks on a marker older than this.
_GZKIT_STALE = timedelta(hours=24)


class MarkerOnDisk(Struct, frozen=True):
    """What a marker file holds, whoever wrote it."""

    obpi_id: str
    parent_adr: str | None = None
    lane: str | None = None
    entry: str | None = None
    execution_mode: str | None = None
    current_stage: str | None = None
    receipt_state: str | None = None
    nonce: str | None = None
    blockers: list[str] | None = None
    required_human_action: str | None = None
    gzhooks: dict[str, object] | None = None
    # The keys that a marker of ours does not have.
    extra: dict[str, object] = {}


class MarkerStatus(Struct, frozen=True):
    """How one marker file compares with the ledger.

    A `finished` one should not be there. The ledger knows nothing of an `orphan`.
    """

    path: str
    state: Literal["ok", "missing", "stale", "finished", "orphan"]
    # What the file should hold, if anything.
    data: bytes | None = None


def marker_for(obpi: Obpi, program: Program) -> Marker | None:
    """The marker of the OBPI's latest run, or None if it has had no run."""
    run = obpi.run
    if run is None:
        return None
    entry = run.start.entry_point
    return Marker(
        obpi_id=obpi.id,
        parent_adr=run.start.parent_adr,
        lane=run.start.lane,
        entry="full" if entry == "implement" else entry,
        execution_mode=run.mode,
        current_stage=run.stage,
        started_at=run.start.ts[:19] + "Z",
        updated_at=run.updated_at[:19] + "Z",
        receipt_state=run.start.receipt_state,
        nonce=run.nonce,
        blockers=tuple(blocker.reason for blocker in run.blockers),
        required_human_action=guidance.human_action(obpi, program),
        next_command=str(guidance.next_command(obpi, program.in_full)),
        resume_point=guidance.resume_point(run),
        gzhooks=_details(obpi, run),
    )


def _details(obpi: Obpi, run: Run) -> Details:
    # A conflict closes the scope of every side, to the owners of every side.
    owners = {owner for each in obpi.runs for owner in each.owners}
    allowed = [path for each in obpi.runs for path in each.allowed_paths]
    if not all(each.allowed_paths for each in obpi.runs):
        allowed = []  # One of them covers every path.
    return Details(
        allowed_paths=tuple(dict.fromkeys(allowed)),
        owners=tuple(sorted(owners)),
        holder=run.holder.person,
        driver=run.driver,
        adopted=run.start.adopted,
        revision=obpi.revision,
        head=obpi.head,
        conflict=tuple(side.head for side in obpi.sides),
        missing=obpi.missing,
        next_step=guidance.next_step(obpi),
        needs_upgrade=obpi.needs_upgrade,
        sent_back=bool(run.rejections) and not run.attested,
    )


def markers_for(obpis: Iterable[Obpi], program: Program) -> list[Marker]:
    """The OBPIs' markers, with the least recently updated first."""
    markers = [marker_for(obpi, program) for obpi in sorted(obpis, key=_last_update)]
    return [marker for marker in markers if marker]


def _last_update(obpi: Obpi) -> tuple[str, str]:
    return obpi.run.updated_at if obpi.run else "", obpi.id


def compare(
    project: Project, markers: list[Marker], known: Collection[str]
) -> list[MarkerStatus]:
    """The status of each marker file that exists or should.

    `known` holds the ids of the OBPIs that have had a run.
    """
    wanted = {f"{MARKERS}-{marker.obpi_id}.json": marker for marker in markers}
    if markers:
        wanted[LATEST_MARKER] = markers[-1]
    statuses = []
    for path in sorted({*wanted, *marker_paths(project)}):
        if path in wanted:
            status = _wanted_status(project, path, wanted[path], known)
        else:
            status = _unwanted_status(project, path, known)
        if status:
            statuses.append(status)
    return statuses


def rebuild(project: Project, status: MarkerStatus) -> None:
    """Make one marker agree with the ledger. An orphan is left alone."""
    if status.state in ("missing", "stale") and status.data:
        disk.replace(project.path(status.path), status.data, durable=False)
    elif status.state == "finished":
        with suppress(FileNotFoundError):
            os.unlink(project.path(status.path))


def follows_from_a_switch(project: Project, status: MarkerStatus) -> bool:
    """True if a switch of branch explains the difference. The next read repairs it."""
    found = _parse(read_bytes(project.path(status.path)))
    expected = _parse(status.data)
    if status.state == "missing":
        return _is_from_a_branch(project, expected)
    return _head(found) != _head(expected) and _is_from_a_branch(project, found)


def is_idle(project: Project, updated_at: str) -> bool:
    """True in a gzkit project, if gzkit would call a marker of that time stale."""
    if not project.gzkit_ledger:
        return False
    limit = (datetime.now(UTC) - _GZKIT_STALE).isoformat()
    # Up to the second, both times are spelled alike and sort as text.
    return updated_at[:19] < limit[:19]


def marker_paths(project: Project) -> list[str]:
    """The marker files that exist, as paths from the project's root."""
    try:
        names = sorted(os.listdir(project.path(PLANS)))
    except OSError:
        return []
    paths = [f"{PLANS}/{name}" for name in names]
    return [p for p in paths if p.startswith(MARKERS) and p.endswith(".json")]


def decode_marker(data: bytes) -> MarkerOnDisk:
    """Decode a marker file, whoever wrote it. Raises ValueError or RecursionError."""
    keys = msgspec.json.decode(file_text(data), type=dict[str, object])
    extra = {key: keys[key] for key in keys if key not in Marker.__struct_fields__}
    return msgspec.convert(keys | {"extra": extra}, MarkerOnDisk)


def _wanted_status(
    project: Project, path: str, marker: Marker, known: Collection[str]
) -> MarkerStatus | None:
    """The status of a file that belongs to an active run."""
    present = read_bytes(project.path(path))
    found = _parse(present)
    if found and _is_drivers_own(found, marker):
        return MarkerStatus(path, "ok", present)
    expected = _render(project, marker, found)
    if present == expected:
        return MarkerStatus(path, "ok", expected)

    # An idle run's marker is not written again, since gzkit would fail on it.
    idle = is_idle(project, marker.updated_at)
    if present is None:
        return None if idle else MarkerStatus(path, "missing", expected)
    if path == LATEST_MARKER and found and _awaits_adoption(found, known):
        return MarkerStatus(path, "orphan", None if idle else expected)
    if idle:
        return MarkerStatus(path, "finished")
    return MarkerStatus(path, "stale", expected)


def _unwanted_status(
    project: Project, path: str, known: Collection[str]
) -> MarkerStatus | None:
    """The status of a file that belongs to no active run."""
    present = read_bytes(project.path(path))
    found = _parse(present)
    # gzkit also writes a marker for an audit, which is no run and none of our business.
    if present is None or (found and found.entry == "audit"):
        return None
    if found and path == LATEST_MARKER:
        obpi_id = found.obpi_id
    else:
        obpi_id = path.removeprefix(f"{MARKERS}-").removesuffix(".json")
    is_ours = _is_known(obpi_id, known) or _is_from_a_branch(project, found)
    return MarkerStatus(path, "finished" if is_ours else "orphan")


def _head(marker: MarkerOnDisk | None) -> str:
    """The hash of the last event, if the marker is one of ours."""
    head = marker.gzhooks.get("head") if marker and marker.gzhooks else None
    return head if isinstance(head, str) and len(head) == 64 and head.isalnum() else ""


def _is_from_a_branch(project: Project, marker: MarkerOnDisk | None) -> bool:
    """True if the marker's last event is committed on some local branch.

    git ignores markers, so they stay behind when it leaves their run's branch.
    """
    if marker is None or not _head(marker) or not ids.is_valid(marker.obpi_id):
        return False
    from gzhooks.ledger.committed import is_on_a_branch

    try:
        return is_on_a_branch(project, marker.obpi_id, _head(marker))
    except GzError:
        return False  # Without git it is an orphan, which is left alone.


def _parse(data: bytes | None) -> MarkerOnDisk | None:
    try:
        return decode_marker(data or b"")
    except (ValueError, RecursionError):
        return None


def _render(project: Project, marker: Marker, found: MarkerOnDisk | None) -> bytes:
    """The bytes that the marker's file should hold."""
    keys = msgspec.to_builtins(marker)
    # gzkit adds records of its own to a run's marker, whoever wrote it.
    if project.gzkit_ledger and found and _same_launch(found, marker):
        keys |= found.extra
    return msgspec.json.format(msgspec.json.encode(keys), indent=2) + b"\n"


def _is_known(obpi_id: str, known: Collection[str]) -> bool:
    return obpi_id in known or any(ids.same(obpi_id, other) for other in known)


def _awaits_adoption(found: MarkerOnDisk, known: Collection[str]) -> bool:
    """True if the marker is not ours, and the ledger knows nothing of its OBPI.

    The shared marker can be all that is left of a run from before the ledger.
    """
    return not found.gzhooks and not _is_known(found.obpi_id, known)


def _same_launch(found: MarkerOnDisk, marker: Marker) -> bool:
    return found.obpi_id == marker.obpi_id and marker.nonce in (None, found.nonce)


def _is_drivers_own(found: MarkerOnDisk, marker: Marker) -> bool:
    """True if the tool that drives the run wrote the file, and the ledger agrees."""
    if not marker.followed or found.gzhooks is not None:
        return False
    return _same_launch(found, marker) and found.current_stage == marker.current_stage
