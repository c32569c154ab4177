"""Turns markers from before the ledger into runs.

A marker is no evidence, so an adopted run must still be verified.
"""

from typing import Final

from msgspec.structs import replace

from gzhooks.briefs.reader import Brief, find_brief
from gzhooks.errors import GzError, Tell
from gzhooks.ledger.committed import added_lines
from gzhooks.markers.files import MarkerOnDisk, decode_marker
from gzhooks.markers.repair import find_drift, keep_orphan
from gzhooks.markers.stamps import read_bytes
from gzhooks.pipeline import ids
from gzhooks.pipeline.commands import Adopt
from gzhooks.pipeline.events import STAGES, Blocker, Started
from gzhooks.project.layout import LATEST_MARKER, Project
from gzhooks.runs.session import Session
from gzhooks.runs.terms import terms_of
from gzhooks.text import one_line


def adopt(project: Project, tell: Tell) -> list[str]:
    """Record a run for each marker that the ledger lacks. Returns the runs' ids."""
    orphans = _read_orphans(project)
    if not orphans:
        return []
    adopted: list[str] = []
    with Session(project, tell) as session:
        for path, data in orphans.items():
            try:
                marker, brief = _identify(project, data)
            except GzError as error:
                why = f"{path}: {error.message} {error.hint}"
                again = project.program.adopt_markers()
                tell(one_line(f"Not adopted: {why} Then run `{again}`."))
                continue
            obpi_id = brief.id if brief else marker.obpi_id
            if any(ids.same(obpi_id, other) for other in adopted):
                continue
            objection = _objection(session, path, obpi_id, marker, brief)
            if objection:
                tell(one_line(f"Not adopted: {objection}"))
            elif _record(session, obpi_id, marker, brief):
                adopted.append(obpi_id)
    return adopted


def _read_orphans(project: Project) -> dict[str, bytes]:
    """Read the markers that the ledger knows nothing of, and keep a copy of each.

    All are read before any is adopted, since recording a run rewrites markers.
    """
    _, drift = find_drift(project)
    paths = [status.path for status in drift if status.state == "orphan"]
    # An OBPI's own marker is fresher than the shared one, which therefore comes last.
    paths.sort(key=lambda path: path == LATEST_MARKER)
    orphans = {}
    for path in paths:
        orphans[path] = read_bytes(project.path(path)) or b""
        keep_orphan(project, path)
    return orphans


def _identify(project: Project, data: bytes) -> tuple[MarkerOnDisk, Brief | None]:
    """Decode the marker, and find its brief."""
    try:
        marker = decode_marker(data)
        if not ids.is_valid(marker.obpi_id):
            raise ValueError(f"{marker.obpi_id!r} is not an OBPI id")
    except (ValueError, RecursionError) as error:
        raise GzError("BAD_MARKER", f"{error}.", "Fix the file.") from None
    return marker, find_brief(project, marker.obpi_id)


def _objection(
    session: Session, path: str, obpi_id: str, marker: MarkerOnDisk, brief: Brief | None
) -> str | None:
    """Why the marker must not become a run, or None if it may."""
    retired = any(ids.same(obpi_id, other) for other in session.state.retired)
    if retired or (brief and brief.finished):
        return f"{path} is left over from {obpi_id}, which is finished."
    if _has_events_in_git(session.project, marker):
        return f"the events of {obpi_id} are on another branch, or in a stash."
    return None


def _has_events_in_git(project: Project, marker: MarkerOnDisk) -> bool:
    """Whether the marker's last event is on some branch, or in a stash.

    A switch of branch leaves our markers behind, and adopting one would fork its run.
    """
    if not marker.gzhooks or not marker.gzhooks.get("head"):
        return False
    head = str(marker.gzhooks["head"]).encode()
    return any(head in line for _, line in added_lines(project, "--all", "--reflog"))


def _record(
    session: Session, obpi_id: str, marker: MarkerOnDisk, brief: Brief | None
) -> bool:
    """Record the marker's run. Returns False if the OBPI has one already."""
    stage = marker.current_stage
    # At `verify`, gzkit's blockers are the commands that failed.
    source: Final = "verification" if stage == "verify" else "operator"
    action = marker.required_human_action
    # The terms are the marker's, and the brief's where the marker has none.
    terms = terms_of(session, brief) if brief else Started()
    terms = replace(
        terms,
        parent_adr=marker.parent_adr or terms.parent_adr,
        lane=(marker.lane or terms.lane).lower(),
        entry_point=stage if stage in ("verify", "ceremony", "sync") else "full",
        receipt_state=marker.receipt_state or terms.receipt_state,
        blockers=tuple(Blocker(why, action, source) for why in marker.blockers or ()),
    )
    if not session.record(obpi_id, Adopt(terms)).events:
        return False
    if brief is None:
        folder = session.project.config.briefs
        session.tell(
            f"{obpi_id} has no brief under {folder}/, so its scope is every path."
        )
    if stage is not None and stage not in STAGES:
        session.tell(f"{obpi_id} is adopted at implement: {stage!r} is not a stage.")
    return True
