"""The terms on which a run starts: its scope, its base and its mode.

They are apart from `start.py`, which loads the libraries that write a brief.
"""

from msgspec.structs import replace

from gzhooks.briefs.reader import Brief, adr_terms, receipt_state
from gzhooks.change.exceptions import allows_self_close
from gzhooks.change.snapshots import snapshot_at
from gzhooks.pipeline.events import ChangeBase, Started
from gzhooks.pipeline.state import Run
from gzhooks.project.layout import Project
from gzhooks.runs.session import Session


def terms_of(
    session: Session,
    brief: Brief,
    latest: Run | None = None,
    base: ChangeBase | None = None,
) -> Started:
    """The terms on which this brief's next run starts. `latest` is its last run."""
    return granted(session, requested_terms(session.project, brief, latest, base))


def requested_terms(
    project: Project, brief: Brief, latest: Run | None, base: ChangeBase | None
) -> Started:
    """The terms that the brief and its ADR ask for in the work tree."""
    if base is None and latest and latest.ending != "completed":
        base = latest.change_base
    # What an aborted run committed was never attested, so a review must show it.
    began = latest.start.base_commit if latest and latest.ending == "aborted" else None
    lane, mode = adr_terms(project, brief)
    return Started(
        parent_adr=brief.parent,
        lane=lane,
        execution_mode=mode,
        receipt_state=receipt_state(project, brief.id),
        base_commit=began,
        allowed_paths=brief.allowed_paths,
        brief=brief.ref,
        change_base=base,
    )


def granted(session: Session, terms: Started) -> Started:
    """The terms, in exception mode only if the trunk allows that too."""
    wants_exception = terms.execution_mode == "exception"
    if wants_exception and not trunk_allows_self_close(session, terms.parent_adr):
        return replace(terms, execution_mode="normal")
    return terms


def trunk_allows_self_close(session: Session, adr_id: str | None) -> bool:
    """Whether a trunk, or with none `HEAD`, has the ADR in exception mode."""
    repository = session.repository
    trunks: list[str | None] = [trunk.commit for trunk in repository.trunks()]
    commits = trunks or [repository.objects.resolve("HEAD")]
    snapshots = (snapshot_at(repository, commit) for commit in commits)
    return any(allows_self_close(snapshot, adr_id) for snapshot in snapshots)
