"""The terms on which a run starts: its scope, its base and its mode."""

from gzhooks.briefs.reader import Brief, adr_terms
from gzhooks.briefs.receipts import receipt_state
from gzhooks.change.exception_mode import allows_self_close
from gzhooks.change.snapshots import snapshot_at
from gzhooks.pipeline.events import ChangeBase, Started
from gzhooks.pipeline.state import Run
from gzhooks.runs.session import Session


def terms_of(
    session: Session,
    brief: Brief,
    latest: Run | None = None,
    base: ChangeBase | None = None,
) -> Started:
    if base is None and latest and latest.ending != "completed":
        base = latest.change_base
    project = session.project
    lane, mode = adr_terms(project, brief)
    if mode == "exception" and not trunk_allows_self_close(session, brief.parent):
        mode = "normal"
    return Started(
        parent_adr=brief.parent,
        lane=lane,
        execution_mode=mode,
        receipt_state=receipt_state(project, brief.id),
        base_commit=_inherited_base(latest),
        allowed_paths=brief.allowed_paths,
        brief=brief.ref,
        change_base=base,
    )


def trunk_allows_self_close(session: Session, adr_id: str | None) -> bool:
    """Whether a trunk, or with none `HEAD`, has the ADR in exception mode."""
    repository = session.repository
    trunks: list[str | None] = [trunk.commit for trunk in repository.trunks()]
    commits = trunks or [repository.objects.resolve("HEAD")]
    snapshots = (snapshot_at(repository, commit) for commit in commits)
    return any(allows_self_close(snapshot, adr_id) for snapshot in snapshots)


def _inherited_base(latest: Run | None) -> str | None:
    """What an aborted run committed was never attested, so a review must show it."""
    if latest is None or latest.ending != "aborted":
        return None
    return latest.start.base_commit
