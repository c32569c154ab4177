"""Finds the commit at which a run's change starts.

The first that applies decides: what `--base` named, the nearest merge base with a
trunk, or else the commit at which the run began.
"""

from typing import NamedTuple

from gzhooks.change.edits import history_since
from gzhooks.change.history import ProjectHistory
from gzhooks.errors import GzError
from gzhooks.git.branches import nearest_trunk
from gzhooks.git.objects import (
    common_ancestor,
    history_missing,
    nearest_merge_bases,
    unknown_commit,
)
from gzhooks.git.repository import Repository
from gzhooks.git.run import head_and_branch, is_shallow, ref_named
from gzhooks.hints import Hint
from gzhooks.ledger.committed import added_lines
from gzhooks.pipeline.events import ChangeBase
from gzhooks.pipeline.scope import Scope, compile_scope, overlap
from gzhooks.pipeline.state import Run
from gzhooks.runs.session import Session
from gzhooks.text import one_line


class Baseline(NamedTuple):
    # The change is in the commits that these do not reach.
    bases: list[str]
    # The commit whose policy applies. On a trunk, each commit meets its parent's.
    policy_base: str | None = None
    # If given, the baseline applies only to the paths in these scopes.
    scopes: tuple[Scope, ...] = ()

    def covers(self, path: str) -> bool:
        return not self.scopes or any(scope.covers(path) for scope in self.scopes)

    def history(self, repository: Repository, head: str | None) -> ProjectHistory:
        """What the commits from here to `head` change, and what accounts for it."""
        return history_since(repository, head, tuple(self.bases), self.policy_base)


def name_base(session: Session, typed: str | None) -> ChangeBase | None:
    """Resolve what was typed for `--base`. Only a branch is followed as it moves."""
    if typed is None:
        return None
    root = session.project.root
    commit = session.repository.objects.resolve(typed)
    if commit is None:
        raise unknown_commit(root, typed)
    head, branch = head_and_branch(root)
    if head:
        _require_merge_bases(session, head, commit, typed)
    ref = ref_named(root, typed)
    is_branch = ref.startswith(("refs/heads/", "refs/remotes/"))
    is_other_branch = is_branch and ref != f"refs/heads/{branch}"
    return ChangeBase(commit, ref if is_other_branch else None)


def baselines(
    session: Session, run: Run, head: str | None, branch: str | None
) -> list[Baseline]:
    """The run's baseline, and then any earlier one that overrides it for some paths."""
    if head is None:
        return [Baseline([])]
    if run.change_base:
        return [given_baseline(session, head, run.change_base)]
    from_trunk = trunk_baseline(session, head, branch)
    if from_trunk:
        return [from_trunk]
    own = _beginning(session, head, run)
    earlier = _earlier_baseline(session, head, run, own)
    baseline = Baseline([own] if own else [])
    return [baseline, earlier] if earlier else [baseline]


def given_baseline(session: Session, head: str, base: ChangeBase) -> Baseline:
    """The baseline that a `--base` gives."""
    objects = session.repository.objects
    commit = objects.resolve(base.ref) if base.ref else None
    if commit is None and objects.find_commit(base.commit):
        commit = base.commit
    name = base.ref or base.commit
    if commit is None and is_shallow(objects.folder):
        raise history_missing(one_line(name))
    if commit is None:
        raise _bad_base(session, f"This clone lacks the run's base, {one_line(name)}.")
    return Baseline(_require_merge_bases(session, head, commit, name), commit)


def _require_merge_bases(
    session: Session, head: str, commit: str, name: str
) -> list[str]:
    """The merge bases of `head` and `commit`. Raises if there are none."""
    bases = nearest_merge_bases(session.repository.objects, head, [commit])
    if not bases and is_shallow(session.repository.objects.folder):
        raise history_missing(f"where this branch left {one_line(name)}")
    if not bases:
        raise _bad_base(session, f"{one_line(name)} shares no history with HEAD.")
    return bases


def _bad_base(session: Session, message: str) -> GzError:
    done = session.project.program.done(base="REF")
    hint = Hint("Name where the change starts:", done)
    return GzError("UNKNOWN_COMMIT", message, hint)


def trunk_baseline(session: Session, head: str, branch: str | None) -> Baseline | None:
    """The baseline where this branch left a trunk. None on a trunk, or without one."""
    trunks = session.repository.trunks()
    if not trunks or any(trunk.name == branch for trunk in trunks):
        return None
    commits = [trunk.commit for trunk in trunks]
    bases = nearest_merge_bases(session.repository.objects, head, commits)
    if not bases and is_shallow(session.repository.objects.folder):
        raise history_missing(f"where this branch left {one_line(trunks[0].name)}")
    if not bases:
        return None
    return Baseline(bases, nearest_trunk(session.project.root, trunks, bases[0]).commit)


def _beginning(session: Session, head: str, run: Run) -> str | None:
    """The last commit of HEAD's history from before the run, if there is one."""
    objects, began = session.repository.objects, run.start.base_commit
    if run.followed:
        return head  # Another tool's run does not say where it began.
    if began is None:
        return None
    if objects.find_commit(began):
        # A rebase may have left that commit behind.
        shared = nearest_merge_bases(objects, head, [began])
        if shared:
            return shared[0]
    if is_shallow(objects.folder):
        raise history_missing(f"the commit at which {run.start.id} began")
    return _before_first_record(session, head, run)


def _before_first_record(session: Session, head: str, run: Run) -> str | None:
    """The parent of the commit that first held the run's start, or else HEAD."""
    start = run.start.payload_hash.encode()
    lines = added_lines(session.project, head)
    holders = [commit for commit, line in lines if start in line]
    if not holders:
        return head
    return next(iter(session.repository.objects.commit(holders[-1]).parents), None)


def _earlier_baseline(
    session: Session, head: str, run: Run, own: str | None
) -> Baseline | None:
    """The baseline of earlier runs in this scope that never completed, if it is older.

    What they committed was never attested, so this run must show it.
    """
    if own is None:
        return None
    overlapping = [
        other
        for other in session.never_completed()
        if other.start.id != run.start.id
        and overlap(other.allowed_paths, run.allowed_paths, session.is_folder)
    ]
    beginnings = set()
    for other in overlapping:
        began = other.start.base_commit
        is_here = session.repository.objects.find_commit(began or "")
        beginnings.add(began if is_here else _beginning(session, head, other))
    known = [commit for commit in beginnings if commit]
    oldest = None
    if None not in beginnings:
        oldest = common_ancestor(session.repository.objects, [own, *known])
    if oldest == own:
        return None
    scopes = tuple(compile_scope(other.allowed_paths) for other in overlapping)
    return Baseline([oldest] if oldest else [], scopes=scopes)
