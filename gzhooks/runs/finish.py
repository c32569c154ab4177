"""Takes a run to its end: verify if need be, ask a human, attest, and commit.

This is `gz done` without its terminal, so that anything that can put the question to
a human can use it.
"""

from collections.abc import Callable

from gzhooks.errors import GzError
from gzhooks.git.commit import require_no_merge
from gzhooks.hints import Hint, NextCommand
from gzhooks.pipeline.commands import Shown
from gzhooks.pipeline.events import ChangeBase, Event
from gzhooks.pipeline.refusals import require_human, require_unblocked
from gzhooks.pipeline.state import Run
from gzhooks.pipeline.transitions import position
from gzhooks.runs.baseline import name_base
from gzhooks.runs.ceremony import attest
from gzhooks.runs.checks import CheckWatcher
from gzhooks.runs.mend import Mender
from gzhooks.runs.review import Review, review
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.sync import sync
from gzhooks.runs.verify import verify
from gzhooks.runs.workspace import Workspace, open_workspace
from gzhooks.state.markers import markers_for
from gzhooks.text import listed, one_line

# Shows the review to a human, asks the question, and says whether they agreed.
Confirm = Callable[[Review, str], bool]


def finish(
    session: Session,
    obpi_id: str | None,
    confirm: Confirm,
    watcher: CheckWatcher,
    base: str | None = None,
) -> Recorded:
    """Without an id, this takes the actor's active run.

    If there was no run left to finish, or with `base`, it goes on to any committed
    work that the audit would refuse, and reopens the runs that can attest it.
    """
    first = obpi_id or _own_run(session)
    if first or base:
        _require_attestor(session, first)
    with open_workspace(session) as workspace:
        change_base = name_base(workspace, base)
        recorded = None
        if first:
            was_completed = position(session.current(first).run) == "completed"
            recorded = _finish_run(workspace, first, confirm, watcher, change_base)
            if not (was_completed or base):
                return recorded

        mender = Mender(workspace, change_base, only=obpi_id)
        while mender.has_gap_to_mend():
            _require_attestor(session, None)
            opened = mender.open_run()
            earlier = [*(recorded.events if recorded else ()), *opened.events]
            finished = _finish_run(workspace, opened.obpi.id, confirm, watcher, None)
            recorded = finished.with_earlier(earlier)
        if recorded is None:
            raise mender.nothing_to_do()
        return recorded


def _require_attestor(session: Session, obpi_id: str | None) -> None:
    require_human(session.actor, obpi_id, session.project.program)
    if not session.actor.name:
        set_name = NextCommand("git", "config", "--global", "user.name", "NAME")
        message = "git has no user.name to attest under."
        raise GzError("NO_IDENTITY", message, Hint("To set it:", set_name))


def _finish_run(
    workspace: Workspace,
    obpi_id: str,
    confirm: Confirm,
    watcher: CheckWatcher,
    base: ChangeBase | None,
) -> Recorded:
    events: list[Event] = []
    if position(workspace.session.current(obpi_id).run) != "completed":
        again = workspace.project.program.done(obpi_id)
        # Until a merge is committed, the other side's files would pass for the run's.
        require_no_merge(
            workspace.objects, Hint("Commit or abort it, then run:", again)
        )
        verified = verify(workspace, obpi_id, watcher, again=again, base=base)
        events += verified.events
        run = verified.obpi.active
        if run and run.stage == "ceremony":
            events += _ask_and_attest(workspace, obpi_id, run, confirm).events
    return sync(workspace, obpi_id, commit=True).with_earlier(events)


def _ask_and_attest(
    workspace: Workspace, obpi_id: str, run: Run, confirm: Confirm
) -> Recorded:
    session, program = workspace.session, workspace.project.program
    attestor = str(session.actor.name)
    # Nobody should read a review only to hear that the run is blocked.
    require_unblocked(session.history(obpi_id).obpi, run, program)
    shown = review(workspace, obpi_id, run)
    if not confirm(shown, f"Attest {obpi_id} as {one_line(attestor)}, and commit it?"):
        hint = Hint("When you are ready:", program.done(obpi_id))
        raise GzError("NOT_ATTESTED", f"{obpi_id} stays at ceremony.", hint)
    # The human may have taken their time, while an agent went on working.
    workspace.look_again()
    seen = Shown(shown.digest, shown.change, len(shown.other_files))
    return attest(workspace, obpi_id, attestor, "Reviewed the evidence.", seen)


def _own_run(session: Session) -> str | None:
    """The id of the actor's one active run.

    One that is blocked or closed counts only as a last resort.
    """
    program = session.project.program
    markers = markers_for(session.state.unfinished.values(), program)
    own = [marker for marker in markers if marker.counts_for(session.actor.person)]
    free = [each for each in own if not (each.blockers or each.gzhooks.needs_upgrade)]
    found = [marker.obpi_id for marker in free or own]
    if len(found) > 1:
        message = f"You have several active runs: {listed(found)}."
        hint = Hint("Name one, for example:", program.done(found[-1]))
        raise GzError("AMBIGUOUS_ID", message, hint)
    return found[0] if found else None
