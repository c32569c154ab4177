"""Finds which run an everyday command means, and the worktree in which it lives."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from gzhooks.change.runs import has_event, has_verification
from gzhooks.change.snapshots import evidence_selector, snapshot_at
from gzhooks.errors import GzError, Tell
from gzhooks.git.working_files import read_work_tree
from gzhooks.git.worktrees import find_location
from gzhooks.hints import Hint, NextCommand
from gzhooks.ledger.fold import LedgerState, fold
from gzhooks.markers.files import markers_for
from gzhooks.markers.index import on_top
from gzhooks.markers.merged import merged_runs
from gzhooks.markers.other_worktrees import RunElsewhere, other_roots, runs_elsewhere
from gzhooks.pipeline import ids
from gzhooks.pipeline.state import Obpi
from gzhooks.project.config import load_project
from gzhooks.project.layout import Project
from gzhooks.runs.baseline import trunk_baseline
from gzhooks.runs.lookup import full_id
from gzhooks.runs.session import Session
from gzhooks.text import listed, one_line

# The command that the user typed, as it would read with this id.
_WithId = Callable[[str], NextCommand]


def locate(
    project: Project, state: LedgerState, typed: str, tell: Tell
) -> tuple[Project, str]:
    """The project in the worktree where the OBPI's run lives, and its full id."""
    others = _elsewhere(project, state)
    named = [
        obpi_id
        for obpi_id in others
        if ids.abbreviates(typed, obpi_id) or ids.has_slug(obpi_id, typed)
    ]
    try:
        here = full_id(project, state, typed)
    except GzError as error:
        if not named:
            return _ended_elsewhere(project, typed, error, tell)
    else:
        # An unfinished run is more likely meant than one that has ended.
        if here in state.unfinished or not named:
            named = sorted({*named, here})
    obpi_id = str(ids.only(typed, named))
    if obpi_id not in others:
        return project, obpi_id
    root = others[obpi_id].root
    if _has_work_here(project, state.unfinished.get(obpi_id)):
        tell(f"{obpi_id} is further along in {one_line(root)}, but has changes here.")
        return project, obpi_id
    return _moved_to(root, obpi_id, tell)


@contextmanager
def session_at_run(session: Session, typed: str) -> Iterator[tuple[Session, str]]:
    """A session in the worktree where the OBPI's run lives, and its full id."""
    home, obpi_id = locate(session.project, session.state, typed, session.tell)
    if home is session.project:
        yield session, obpi_id
        return
    with Session(home, session.tell) as elsewhere:
        yield elsewhere, obpi_id


def own_run(session: Session, with_id: _WithId, *, paused: bool = False) -> str | None:
    """The id of the actor's run that is at work or, with `paused`, that is paused.

    Any other run of theirs counts as a last resort. Raises if several fit as well.
    """
    found = _at_work(session, session.own_obpis(), paused=paused)
    return _only(found, "You have", with_id)


def run_to_review(
    session: Session, with_id: _WithId, *, only_verified: bool = False
) -> str | None:
    """The id of the run that a reviewer means: their own, or else the branch's.

    Another person's counts unless it is paused or, with `only_verified`, at work.
    """
    unfinished, merged = session.state.unfinished, merged_ids(session)
    mine = [obpi for obpi in session.own_obpis() if obpi.id not in merged]
    own = _only(_at_work(session, mine, paused=False), "You have", with_id)
    run = unfinished[own].runs[0] if own else None
    is_at_work = run and run.is_at_work_for(session.actor) and not run.verified
    if is_at_work or unfinished.keys() <= {own}:
        return own
    on_branch = [obpi for obpi in _on_this_branch(session) if obpi.id not in merged]
    if any(obpi.id == own for obpi in on_branch):
        return own
    ready = [
        obpi
        for obpi in on_branch
        if not obpi.runs[0].holds and (obpi.runs[0].verified or not only_verified)
    ]
    found = _at_work(session, ready, paused=False)
    return _only(found, "This branch has", with_id) or own


def merged_ids(session: Session) -> set[str]:
    """The ids of the runs that were merged with no attestation."""
    repository, project = session.repository, session.project
    unfinished = session.state.unfinished.values()
    obpis = [each for each in unfinished if each.active and each.active.verified]
    if not obpis:
        return set()
    # Most verified runs are not even committed, which takes no process to tell.
    head = snapshot_at(repository, repository.head().commit)
    committed = [obpi for obpi in obpis if has_verification(head, obpi.runs[0])]
    return merged_runs(project, markers_for(committed, project.program))


def _at_work(session: Session, obpis: list[Obpi], *, paused: bool) -> list[str]:
    """The ids of the OBPIs among these that a command with no id most likely means."""

    def is_here(obpi: Obpi) -> tuple[bool, ...]:
        worktree = obpi.runs[0].holder.worktree
        return not obpi.needs_upgrade, worktree == session.actor.worktree

    def fit(obpi: Obpi) -> tuple[bool, ...]:
        run = obpi.runs[0]
        is_waiting = run.awaits_attestation
        return bool(run.holds) == paused, bool(run.blockers) == paused, not is_waiting

    here = _best(obpis, is_here)
    top = {each.obpi_id for each in on_top(markers_for(here, session.project.program))}
    candidates = [obpi for obpi in here if obpi.id in top]
    return sorted(obpi.id for obpi in _best(candidates, fit))


def _best(obpis: list[Obpi], rank: Callable[[Obpi], tuple[bool, ...]]) -> list[Obpi]:
    best = max(map(rank, obpis), default=None)
    return [obpi for obpi in obpis if rank(obpi) == best]


def _only(found: list[str], whose: str, with_id: _WithId) -> str | None:
    if len(found) > 1:
        message = f"{whose} several active runs: {listed(found)}."
        hint = Hint("Name one, for example:", with_id(found[-1]))
        raise GzError("AMBIGUOUS_ID", message, hint)
    return found[0] if found else None


def _on_this_branch(session: Session) -> list[Obpi]:
    """The unfinished OBPIs that have moved since this branch left a trunk."""
    head, branch, _ = session.repository.head()
    baseline = trunk_baseline(session, head, branch) if head else None
    if baseline is None:
        return []
    bases = [snapshot_at(session.repository, commit) for commit in baseline.bases]
    return [
        obpi
        for obpi in session.state.unfinished.values()
        if obpi.head and obpi.runs and not obpi.runs[0].followed
        if not any(has_event(base, obpi.id, obpi.head) for base in bases)
    ]


def no_own_run(session: Session, with_id: _WithId) -> GzError:
    """The refusal of a command that has no id, and no run to fall back on."""
    named = [*session.state.unfinished, *_elsewhere(session.project, session.state)]
    if named:
        message = f"You have no active run here. Others are active: {listed(named)}."
        hint = Hint("Name one, for example:", with_id(named[-1]))
        return GzError("NO_RUN", message, hint)
    hint = Hint("To see all runs:", session.project.program.log())
    return GzError("NO_RUN", "You have no active run.", hint)


def _has_work_here(project: Project, obpi: Obpi | None) -> bool:
    """Whether this worktree has uncommitted changes in the run's scope."""
    if obpi is None or obpi.run is None:
        return False
    selects = evidence_selector(project, obpi.run)
    tree = read_work_tree(find_location(project.root), selects)
    return bool(tree.uncommitted(selects))


def _ended_elsewhere(
    project: Project, typed: str, unknown: GzError, tell: Tell
) -> tuple[Project, str]:
    """Locate a run that has ended in another worktree, or else raise `unknown`."""
    if unknown.code != "UNKNOWN_OBPI":
        raise unknown
    for root in other_roots(project.root):
        # A worktree that lacks the id, or is broken, must not hide the next.
        with suppress(GzError, OSError):
            other = load_project(root)
            state = fold(other).state
            obpi_id = full_id(other, state, typed)
            if obpi_id in state.ended:
                return _moved_to(root, obpi_id, tell)
    raise unknown


def _moved_to(root: str, obpi_id: str, tell: Tell) -> tuple[Project, str]:
    tell(f"{obpi_id} is in the worktree {one_line(root)}")
    return load_project(root), obpi_id


def _elsewhere(project: Project, state: LedgerState) -> dict[str, RunElsewhere]:
    """The active runs that live in other worktrees."""
    here = markers_for(state.unfinished.values(), project.program)
    return runs_elsewhere(project, here)
