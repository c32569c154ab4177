"""Chooses the run that `gz done` takes on, and opens one where there is none.

It takes the run that was named, the actor's own, or else the branch's. With a message
and no run at work, it writes a brief for the files that were changed by hand. Otherwise
it looks for a *gap*: work that the audit would refuse. That is work which a rebase or a
merge altered, which was committed with no run, or which has changed since its run was
completed.
"""

import os
from functools import partial
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from gzhooks import disk
from gzhooks.briefs.reader import brief_paths
from gzhooks.change.edits import paths_to_attest
from gzhooks.change.history import ProjectHistory
from gzhooks.errors import GzError
from gzhooks.git.commit import MERGING
from gzhooks.git.objects import is_merging
from gzhooks.git.working_files import WorkTree, read_work_tree
from gzhooks.hints import CONCLUDE_MERGE, Hint, NextCommand
from gzhooks.ledger.spare_copies import chain_fields
from gzhooks.pipeline.decide import require_human, require_unblocked
from gzhooks.pipeline.events import ChangeBase, Event
from gzhooks.pipeline.scope import compile_scope, patterns_for
from gzhooks.pipeline.state import position
from gzhooks.project.layout import OUTSIDE_EVIDENCE
from gzhooks.runs.baseline import given_baseline, name_base, trunk_baseline
from gzhooks.runs.new_brief import BriefRequest, write_brief
from gzhooks.runs.select import merged_ids, no_own_run, own_run, run_to_review
from gzhooks.runs.session import Session
from gzhooks.runs.start import MOST_PATTERNS, can_be_taken_in, reopen, start_new
from gzhooks.text import counted, listed


class DoneRequest(Struct, frozen=True):
    """What the human asked for."""

    # By default, the actor's active run, or else the branch's.
    obpi_id: str | None = None
    message: str | None = None
    take_all: bool = False
    base: str | None = None
    # Attest all that differs from the base, even what is accounted for.
    afresh: bool = False
    # Why to attest although checks fail.
    despite: str | None = None
    # Run the checks even if they have just failed on this very content.
    again: bool = False
    # The host in whose conversation the human is asked, if not in a terminal.
    via: str | None = None


class Job(Struct, frozen=True):
    """One `gz done`: the run that it has taken on, and what it has done so far."""

    request: DoneRequest
    obpi_id: str
    # What `--base` named.
    base: ChangeBase | None
    events: tuple[Event, ...] = ()
    # Whether to look for a gap once this run is finished.
    repairs_gaps: bool = False
    # The runs that were opened for gaps, each at most once.
    opened: frozenset[str] = frozenset()
    has_written_brief: bool = False

    def with_events(self, events: list[Event]) -> "Job":
        return replace(self, events=(*self.events, *events))


class _Gaps(NamedTuple):
    """The paths that the audit would refuse."""

    committed: list[str]
    # Files that were changed by hand, which a completed run may cover.
    uncommitted: list[str]
    # The history of the commits that can still be repaired, if there are any.
    history: ProjectHistory | None = None
    # Where those start, unless that is the merge base with a trunk.
    base: ChangeBase | None = None

    @property
    def paths(self) -> list[str]:
        return sorted({*self.committed, *self.uncommitted})


def first_job(session: Session, request: DoneRequest) -> Job:
    """Choose the run that the request means. A refusal here has changed nothing."""
    done = session.project.program.done
    # With these, the human may mean work of their own, beside a teammate's run.
    has_terms = bool(request.base or request.message)
    obpi_id = request.obpi_id or run_to_review(session, done, only_verified=has_terms)
    if obpi_id or has_terms:
        _require_attestor(session, obpi_id)
    require_no_merge(session, request)
    base = name_base(session, request.base)
    if base and request.afresh:
        base = replace(base, afresh=True)
        return Job(request, _open_afresh(session, obpi_id, base), base)

    if request.message and not request.obpi_id:
        run = session.current(obpi_id).run if obpi_id else None
        if run is None or not run.is_at_work_for(session.actor):
            by_hand = _start_for_changed_files(session, request, base)
            if by_hand:
                return by_hand

    obpi_id = obpi_id or next(iter(session.completed_but_uncommitted()), None)
    if obpi_id:
        obpi = session.current(obpi_id)
        if obpi.active and not obpi.sides:
            require_unblocked(obpi, obpi.active, session.project.program)
        repairs_gaps = position(obpi.run) == "completed" or base is not None
        return Job(request, obpi_id, base, repairs_gaps=repairs_gaps)

    tree = _read_tree(session)
    behind = _completed_but_unstaged(session, tree)
    job = Job(request, behind or "", base, repairs_gaps=True)
    if behind:
        return job
    opened = _open_for_gaps(session, job, _find_gaps(session, job, tree))
    if opened:
        return opened
    merged = own_run(session, done)
    if merged is None or _changed_by_hand(session, tree):
        raise _nothing_to_do(session, tree)
    _require_attestor(session, merged)
    return Job(request, merged, base)


def next_job(session: Session, job: Job) -> Job | None:
    """Open a run for the next gap, if this `gz done` repairs gaps and one is left."""
    if not job.repairs_gaps:
        return None
    tree = read_work_tree(session.repository.where)
    return _open_for_gaps(session, job, _find_gaps(session, job, tree))


def _require_attestor(session: Session, obpi_id: str | None) -> None:
    """Refuse an agent, and a human for whom git has no name."""
    require_human(session.actor, obpi_id, session.project.program)
    if not session.actor.name:
        set_name = NextCommand("git", "config", "--global", "user.name", "NAME")
        message = "git has no user.name to attest under."
        raise GzError("NO_IDENTITY", message, Hint("To set it:", set_name))


def require_no_merge(session: Session, request: DoneRequest) -> None:
    """Refuse during a merge, whose other side's files would pass for a run's."""
    if not is_merging(session.repository.objects):
        return
    _require_attestor(session, None)
    # On a trunk, nothing else says where the change would start.
    head, branch, _ = session.repository.head()
    base = None if head is None or trunk_baseline(session, head, branch) else head[:10]
    again = session.project.program.done(request.obpi_id, base)
    advice = (
        f"Commit it first, and `{again}` will then show what needs your review.\n"
        "Once its conflicts are settled and staged, run:"
    )
    raise GzError("COMMIT_FAILED", MERGING, Hint(advice, CONCLUDE_MERGE))


def require_no_conflict(tree: WorkTree) -> None:
    """Refuse while git lists a conflict, as `git commit` does."""
    top = os.fsencode(tree.where.top)
    files = [
        os.fsdecode(os.path.relpath(os.path.join(top, entry.name)))
        for entry in tree.dirty.values()
        if entry.is_unmerged
    ]
    if files:
        message = f"git has unsettled conflicts in {listed(files)}."
        add = NextCommand("git", "add", "--", *files)
        hint = Hint("Settle them, and then run:", add)
        raise GzError("COMMIT_FAILED", message, hint)


def _read_tree(session: Session) -> WorkTree:
    """Read the work tree, and refuse if it has conflicts."""
    tree = read_work_tree(session.repository.where)
    require_no_conflict(tree)
    return tree


def _completed_but_unstaged(session: Session, tree: WorkTree) -> str | None:
    """The OBPI whose completion is in `HEAD` and on disk, but not in the index.

    The next commit would drop that event. Finishing the run again stages it.
    """
    for path, entry in tree.dirty.items():
        if entry.is_staged and session.project.is_ledger(path):
            on_disk = disk.read_file(session.project.root, path)
            if on_disk and on_disk == session.repository.read_at(tree.head, path):
                obpi_id = chain_fields(on_disk.splitlines()[-1]).id
                if obpi_id in session.state.finished:
                    return obpi_id
    return None


# Changes that a human has made without a run


def _start_for_changed_files(
    session: Session, request: DoneRequest, base: ChangeBase | None
) -> Job | None:
    """Write a brief for those files, and start its run. None if there are none."""
    paths = _changed_by_hand(session, _read_tree(session))
    if not paths:
        return None
    brief = _brief_request(request.message or "", paths)
    started = start_new(session, brief, base, at_verify=True)
    return Job(request, started.obpi.id, base).with_events(started.events)


def _changed_by_hand(session: Session, tree: WorkTree) -> list[str]:
    """The uncommitted files, apart from the pipeline's and the actor's own runs'."""
    merged = merged_ids(session)
    scopes = [
        compile_scope(run.allowed_paths)
        for obpi in session.state.unfinished.values()
        if obpi.id not in merged
        for run in obpi.runs
        if run.counts_for(session.actor.person)
        and run.holder.worktree == session.actor.worktree
    ]

    def is_other_work(path: str) -> bool:
        is_new = tree.dirty[path].status == "added"
        is_brief = session.project.brief_id(path) is not None
        if session.project.is_ledger(path) or (is_new and is_brief):
            return True
        return any(scope.covers(path) for scope in scopes)

    changed = can_be_taken_in(sorted(tree.dirty))
    return [path for path in changed if not is_other_work(path)]


# Gaps


def _find_gaps(session: Session, job: Job, tree: WorkTree) -> _Gaps:
    uncommitted = [] if job.base else _changed_by_hand(session, tree)
    if tree.head is None:
        return _Gaps([], uncommitted)
    base = job.base
    baseline = None if base else trunk_baseline(session, tree.head, tree.branch)
    if baseline is None:
        base = base or _pushed_base(session, tree.branch)
        if base is None:
            return _Gaps([], uncommitted)
        baseline = given_baseline(session, tree.head, base)
    history = baseline.history(session.repository, tree.head)
    if job.base:
        committed = paths_to_attest(history, partial(_is_checked, session, history))
        return _Gaps(committed, [], history, base)
    return _Gaps(_gaps_with_no_run(session, history), uncommitted, history, base)


def _pushed_base(session: Session, branch: str | None) -> ChangeBase | None:
    """The remote's tip, if this is a trunk. Only later commits can be repaired."""
    for trunk in session.repository.trunks():
        if trunk.name == branch and trunk.is_remote:
            return ChangeBase(trunk.commit, trunk.ref)
    return None


def _is_checked(session: Session, history: ProjectHistory, path: str) -> bool:
    """Whether the audit looks at the path, from this base or in a whole history."""
    return history.is_checked(path) or history.whole.is_guarded(path, session.project)


def _gaps_with_no_run(session: Session, history: ProjectHistory) -> list[str]:
    """The committed gaps, apart from work that an unfinished run will attest."""
    gaps = paths_to_attest(history, history.is_checked)
    for obpi in session.state.unfinished.values():
        for run in obpi.runs:
            if history.begins_after_verifying(run):
                continue
            scope = compile_scope(run.allowed_paths)
            gaps = [path for path in gaps if not scope.covers(path)]
    return gaps


def _open_for_gaps(session: Session, job: Job, gaps: _Gaps) -> Job | None:
    """Reopen a completed run that covers some of the gaps, or else write a brief.

    A brief is written only once, and only if no run was named.
    """
    if gaps.history is None:
        return None
    obpi_id = _completed_run_for(session, job, gaps.history, gaps.paths)
    may_write = not (job.request.obpi_id or job.has_written_brief)
    if obpi_id is None and not (gaps.committed and may_write):
        return None
    _require_attestor(session, None)
    if obpi_id is None:
        title = job.request.message or _subject(gaps.history, gaps.committed)
        request = _brief_request(title, gaps.committed)
        brief, _ = write_brief(session, request)
        obpi_id = brief.id
        job = replace(job, has_written_brief=True)
    opened = reopen(session, obpi_id, gaps.base)
    scope = compile_scope(opened.obpi.runs[0].allowed_paths)
    names = listed(list(filter(scope.covers, gaps.paths)))
    name = session.name_of(obpi_id)
    session.tell(f"Opening {name} for work that is not attested: {names}")
    job = replace(job, obpi_id=obpi_id, opened=job.opened | {obpi_id})
    return job.with_events(opened.events)


def _completed_run_for(
    session: Session, job: Job, history: ProjectHistory, paths: list[str]
) -> str | None:
    """The id of the last completed run to attest one of the paths, or to cover one."""
    runs = [
        run
        for run in reversed(history.timeline.completed)
        if job.request.obpi_id in (None, run.obpi_id)
        and run.obpi_id not in job.opened
        and run.obpi_id not in session.state.unfinished
        and run.state.attested
        and any(map(run.covers, paths))
    ]
    runs.sort(key=lambda run: run.listed_paths.isdisjoint(paths))
    for run in runs:
        if brief_paths(session.project, run.obpi_id):
            return run.obpi_id
    return None


def _open_afresh(session: Session, own: str | None, base: ChangeBase) -> str:
    """Start a run that attests all guarded changes anew, unless `own` is one."""
    run = session.current(own).active if own else None
    if own and run and run.change_base and run.change_base.afresh:
        return own
    head = session.repository.objects.resolve("HEAD")
    paths = []
    if head:
        history = given_baseline(session, head, base).history(session.repository, head)
        paths = list(filter(partial(_is_checked, session, history), history.touched()))
    if not paths:
        message = f"No guarded file has changed since {base.commit[:10]}."
        raise GzError("NO_RUN", message, "Give an earlier commit to --base.")
    title = f"Attest what was committed since {base.commit[:10]}"
    return start_new(session, _brief_request(title, paths), base).obpi.id


def _subject(history: ProjectHistory, paths: list[str]) -> str:
    """The subject of the first commit to these paths, and how many more there are."""
    changes = [
        each for path in paths for each in history.timeline.changes.get(path, ())
    ]
    changes.sort(key=lambda change: change.position)
    commits = dict.fromkeys(each.commit for each in changes if not each.merged_by_git)
    first = next(iter(commits), None) or history.whole.id
    message = history.whole.objects.commit(str(first)).message.strip()
    subject = message.partition("\n")[0].strip() or f"Attest {str(first)[:10]}"
    if len(commits) > 1:
        return f"{subject} (and {counted(len(commits) - 1, 'more commit')})"
    return subject


def _brief_request(message: str, paths: list[str]) -> BriefRequest:
    """The request for a brief with the message's subject, and these files as scope."""
    title = message.partition("\n")[0]
    return BriefRequest(title, patterns_for(paths, MOST_PATTERNS), [], None, None)


def _nothing_to_do(session: Session, tree: WorkTree) -> GzError:
    """The refusal for a `gz done` that finds no run, with the best way on."""
    error = no_own_run(session, session.project.program.done)
    advised = _hint_to_commit(session, tree) or error.hint
    return GzError(error.code, error.message, advised)


def _hint_to_commit(session: Session, tree: WorkTree) -> Hint | None:
    """How to commit what has changed, for a human who has no run."""
    project, paths = session.project, _changed_by_hand(session, tree)
    if paths:
        advice = f"To review and commit your changes to {listed(paths)}:"
        return Hint(advice, project.program.done(message="MESSAGE"))
    settings = [
        os.path.relpath(project.path(path))
        for path, entry in tree.dirty.items()
        if entry.in_head
        and path.startswith(OUTSIDE_EVIDENCE)
        and not project.is_ledger(path)
    ]
    if settings:
        commit = NextCommand("git", "commit", "-m", "MESSAGE", "--", *settings)
        return Hint("Settings are no run's work, so commit them with git:", commit)
    return None
