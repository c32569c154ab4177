"""Finds where the marker files differ from what they should hold, and rebuilds them."""

import os
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Literal

import msgspec
from msgspec import Struct

from gzhooks import disk
from gzhooks.config.layout import MARKER_PREFIX, PLANS, Project
from gzhooks.pipeline import ids
from gzhooks.state.index import Marker
from gzhooks.state.stamps import read_bytes

LATEST = f"{PLANS}/{MARKER_PREFIX}.json"
# gzkit fails its own checks on a marker older than this.
_GZKIT_STALE = timedelta(hours=24)


class MarkerOnDisk(Struct, frozen=True):
    """A marker on disk, whoever wrote it."""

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
    """`finished` is a marker that should not be there; `orphan`, one that the ledger knows nothing of."""

    path: str
    state: Literal["ok", "missing", "stale", "finished", "orphan"]
    # What the file should hold, if anything.
    data: bytes | None = None


def is_idle(project: Project, updated_at: str) -> bool:
    """Whether gzkit, if this is its project, would call the run's marker stale."""
    limit = (datetime.now(UTC) - _GZKIT_STALE).isoformat()
    return bool(project.gzkit_ledger) and updated_at[:19] < limit[:19]


def marker_paths(project: Project) -> list[str]:
    with suppress(OSError):
        names = sorted(os.listdir(project.path(PLANS)))
        return [
            f"{PLANS}/{name}"
            for name in names
            if name.startswith(MARKER_PREFIX) and name.endswith(".json")
        ]
    return []


def decode_marker(data: bytes) -> MarkerOnDisk:
    """Raises ValueError or RecursionError."""
    keys = msgspec.json.decode(data.decode("utf-8-sig"), type=dict[str, object])
    extra = {
        key: value for key, value in keys.items() if key not in Marker.__struct_fields__
    }
    return msgspec.convert(keys | {"extra": extra}, MarkerOnDisk)


def parse_marker(data: bytes | None) -> MarkerOnDisk | None:
    try:
        return decode_marker(data or b"")
    except (ValueError, RecursionError):
        return None


def survey(
    project: Project, markers: list[Marker], known: Collection[str]
) -> list[MarkerStatus]:
    """Every marker that is there or should be. `known` holds the OBPIs that have had a run."""
    wanted = {
        f"{PLANS}/{MARKER_PREFIX}-{marker.obpi_id}.json": marker for marker in markers
    }
    if markers:
        wanted[LATEST] = markers[-1]
    findings = (
        _examine(project, path, wanted.get(path), known)
        for path in sorted({*wanted, *marker_paths(project)})
    )
    return [finding for finding in findings if finding]


def _examine(
    project: Project, path: str, marker: Marker | None, known: Collection[str]
) -> MarkerStatus | None:
    present = read_bytes(project.path(path))
    found = parse_marker(present)
    data = None
    if marker:
        if found and _is_drivers_own(found, marker):
            return MarkerStatus(path, "ok", present)
        # gzkit adds records of its own to a run's marker, whoever wrote it.
        extra = (
            found.extra
            if found and project.gzkit_ledger and _same_launch(found, marker)
            else {}
        )
        data = (
            msgspec.json.format(
                msgspec.json.encode(msgspec.to_builtins(marker) | extra), indent=2
            )
            + b"\n"
        )
        if present == data:
            return MarkerStatus(path, "ok", data)
        if is_idle(project, marker.updated_at):
            data = None
    elif found and found.entry == "audit":
        return None
    if present is None:
        return MarkerStatus(path, "missing", data) if data else None
    named = path.removeprefix(f"{PLANS}/{MARKER_PREFIX}-").removesuffix(".json")
    subject = found.obpi_id if found and path == LATEST else named
    is_known = subject in known or any(ids.same(subject, obpi_id) for obpi_id in known)
    # The shared name can be all that is left of a run from before the ledger.
    awaits_adoption = path == LATEST and found and not found.gzhooks and not is_known
    if awaits_adoption or not (marker or is_known):
        return MarkerStatus(path, "orphan", data)
    return MarkerStatus(path, "stale", data) if data else MarkerStatus(path, "finished")


def _same_launch(found: MarkerOnDisk, marker: Marker) -> bool:
    return found.obpi_id == marker.obpi_id and marker.nonce in (None, found.nonce)


def _is_drivers_own(found: MarkerOnDisk, marker: Marker) -> bool:
    """Whether the other tool that drives the run wrote this, and it agrees with the ledger."""
    theirs = marker.gzhooks.driver != "gzhooks" and found.gzhooks is None
    return (
        theirs
        and _same_launch(found, marker)
        and found.current_stage == marker.current_stage
    )


def rebuild(project: Project, finding: MarkerStatus) -> None:
    """Make one marker agree with the ledger. An orphan is left alone."""
    if finding.state in ("missing", "stale") and finding.data:
        disk.replace(project.path(finding.path), finding.data, durable=False)
    elif finding.state == "finished":
        with suppress(FileNotFoundError):
            os.unlink(project.path(finding.path))
