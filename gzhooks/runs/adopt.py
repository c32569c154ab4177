"""Turns markers from before the ledger into runs. That is no evidence: they must still be verified."""

from msgspec.structs import replace

from gzhooks.briefs.reader import Brief, find_brief
from gzhooks.config.layout import Project
from gzhooks.errors import GzError
from gzhooks.ledger.committed import added_lines
from gzhooks.ledger.fold import fold
from gzhooks.pipeline import ids
from gzhooks.pipeline.commands import Adopt
from gzhooks.pipeline.events import STAGES, Blocker, Started
from gzhooks.runs.lookup import terms_of
from gzhooks.runs.record import Tell, record
from gzhooks.state.marker_files import LATEST, MarkerOnDisk, decode_marker
from gzhooks.state.repair import find_drift, keep_orphan
from gzhooks.state.stamps import read_bytes
from gzhooks.text import one_line


def adopt(project: Project, tell: Tell) -> list[str]:
    """The ids of the runs that were recorded."""
    orphans = [
        finding.path for finding in find_drift(project)[1] if finding.state == "orphan"
    ]
    # An OBPI's own marker is fresher than the shared one, and recording a run rewrites both.
    files = {
        path: read_bytes(project.path(path)) or b""
        for path in sorted(orphans, key=LATEST.__eq__)
    }
    for path in files:
        keep_orphan(project, path)
    retired = fold(project).state.retired
    adopted: list[str] = []
    for path, data in files.items():
        try:
            marker = decode_marker(data)
            if not ids.is_valid(marker.obpi_id):
                raise ValueError(f"{marker.obpi_id!r} is not an OBPI id")
            brief = find_brief(project, marker.obpi_id)
        except (ValueError, RecursionError, GzError) as error:
            cause = (
                f"{error.message} {error.hint}"
                if isinstance(error, GzError)
                else f"{error}. Fix the file."
            )
            tell(
                one_line(
                    f"Not adopted: {path}: {cause} Then run `{project.program} state --adopt`."
                )
            )
            continue
        obpi_id = brief.id if brief else marker.obpi_id
        if any(ids.same(obpi_id, other) for other in adopted):
            continue
        if (brief and brief.finished) or any(
            ids.same(obpi_id, other) for other in retired
        ):
            tell(
                one_line(
                    f"Not adopted: {path} is left over from {obpi_id}, which is finished."
                )
            )
        elif _has_events_in_git(project, marker):
            tell(
                f"Not adopted: the events of {obpi_id} are on another branch, or in a stash."
            )
        elif record(
            project, obpi_id, Adopt(_terms(project, marker, brief)), tell
        ).events:
            adopted.append(obpi_id)
            if brief is None:
                tell(
                    f"{obpi_id} has no brief under {project.config.briefs}/, so its scope is every path."
                )
            if marker.current_stage not in (None, *STAGES):
                tell(
                    f"{obpi_id} is adopted at implement: {marker.current_stage!r} is not a stage."
                )
    return adopted


def _has_events_in_git(project: Project, marker: MarkerOnDisk) -> bool:
    """A switch of branch leaves our markers behind. Adopting one would give its run a rival."""
    head = str((marker.gzhooks or {}).get("head") or "").encode()
    return bool(head) and any(
        head in line for _, line in added_lines(project, "--all", "--reflog")
    )


def _terms(project: Project, marker: MarkerOnDisk, brief: Brief | None) -> Started:
    terms = terms_of(project, brief) if brief else Started()
    stage = next((stage for stage in STAGES[1:] if stage == marker.current_stage), None)
    # At `verify`, gzkit's blockers are the commands that failed.
    blockers = (
        Blocker(
            reason,
            marker.required_human_action,
            "verification" if stage == "verify" else "operator",
        )
        for reason in marker.blockers or ()
    )
    return replace(
        terms,
        parent_adr=marker.parent_adr or terms.parent_adr,
        lane=(marker.lane or terms.lane).lower(),
        entry_point=stage or "full",
        receipt_state=marker.receipt_state or terms.receipt_state,
        blockers=tuple(blockers),
    )
