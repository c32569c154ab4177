"""Takes work to its end: find its run, have a human attest it, and commit.

This is `gz done` without its terminal, so that anything that can put the question to
a human can use it.
"""

from msgspec import Struct
from msgspec.structs import replace

from gzhooks.errors import GzError
from gzhooks.git.commit import require_no_merge
from gzhooks.hints import Hint, NextCommand
from gzhooks.pipeline.events import ChangeBase, Event
from gzhooks.pipeline.refusals import require_human
from gzhooks.pipeline.transitions import position
from gzhooks.runs.approval import Approval, Ask
from gzhooks.runs.baseline import name_base
from gzhooks.runs.by_hand import brief_for_changed_files
from gzhooks.runs.checks import CheckWatcher
from gzhooks.runs.choice import own_run
from gzhooks.runs.mend import Mender, open_afresh
from gzhooks.runs.messages import keep_message
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.sync import catch_up, sync, sync_in_one_commit
from gzhooks.runs.workspace import Workspace


class FinishRequest(Struct, frozen=True):
    # By default, the actor's active run.
    obpi_id: str | None = None
    message: str | None = None
    take_all: bool = False
    base: str | None = None
    # Attest all that differs from the base, even what is accounted for.
    afresh: bool = False
    # The host in whose conversation the human is asked, if not in a terminal.
    via: str | None = None


def finish(
    workspace: Workspace, request: FinishRequest, ask: Ask, watcher: CheckWatcher
) -> Recorded:
    """Finish the run that the request means.

    If there was none left to finish, or with a base, go on to any work that the audit
    would refuse, and reopen the runs that can attest it.
    """
    session = workspace.session
    first = request.obpi_id or own_run(session, session.project.program.done)
    if first or request.base or request.message:
        _require_attestor(session, first)
    base = name_base(workspace, request.base)

    def finish_run(
        obpi_id: str, base: ChangeBase | None, earlier: list[Event]
    ) -> Recorded:
        finished = _finish_run(workspace, obpi_id, request, base, ask, watcher)
        return finished.with_earlier(earlier)

    if base and request.afresh:
        base = replace(base, afresh=True)
        return finish_run(open_afresh(session, first, base), base, [])

    if request.message and not request.obpi_id and not _is_at_work(session, first):
        by_hand = brief_for_changed_files(workspace, request.message)
        if by_hand:
            return finish_run(by_hand, base, [])

    recorded = None
    first = first or next(iter(session.completed_but_uncommitted()), None)
    if first:
        was_completed = position(session.current(first).run) == "completed"
        recorded = finish_run(first, base, [])
        if not (was_completed or base):
            return recorded

    mender = Mender(workspace, base, only=request.obpi_id)
    while mender.has_gap_to_mend():
        _require_attestor(session, None)
        opened = mender.open_run()
        earlier = recorded.events if recorded else []
        recorded = finish_run(opened.obpi.id, None, earlier + opened.events)
    if recorded is None:
        raise mender.nothing_to_do()
    return recorded


def _is_at_work(session: Session, obpi_id: str | None) -> bool:
    run = session.current(obpi_id).run if obpi_id else None
    return run is not None and run.is_at_work_for(session.actor)


def _require_attestor(session: Session, obpi_id: str | None) -> None:
    require_human(session.actor, obpi_id, session.project.program)
    if not session.actor.name:
        set_name = NextCommand("git", "config", "--global", "user.name", "NAME")
        message = "git has no user.name to attest under."
        raise GzError("NO_IDENTITY", message, Hint("To set it:", set_name))


def _finish_run(
    workspace: Workspace,
    obpi_id: str,
    request: FinishRequest,
    base: ChangeBase | None,
    ask: Ask,
    watcher: CheckWatcher,
) -> Recorded:
    project = workspace.project
    caught_up = catch_up(workspace, obpi_id)
    events = caught_up.events if caught_up else []
    if position(workspace.session.current(obpi_id).run) != "completed":
        if request.message:
            keep_message(project, obpi_id, request.message)
        # Until a merge is committed, the other side's files would pass for the run's.
        again = Hint("Commit or abort it, then run:", project.program.done(obpi_id))
        require_no_merge(workspace.objects, again)
        approval = Approval(workspace, obpi_id, ask, watcher, request.via)
        events = approval.obtain(base, take_all=request.take_all)
    if project.config.single_commit:
        return sync_in_one_commit(workspace, obpi_id).with_earlier(events)
    return sync(workspace, obpi_id, commit=True).with_earlier(events)
