"""Takes a run to its end: verify if need be, ask a human, attest, and commit.

This is `gz done` without its terminal, so that anything that can put the question to
a human can use it.
"""

from collections.abc import Callable

from gzhooks.errors import GzError
from gzhooks.hints import Hint, NextCommand
from gzhooks.pipeline.events import Event
from gzhooks.pipeline.refusals import require_human, require_unblocked
from gzhooks.pipeline.state import Run
from gzhooks.pipeline.transitions import position
from gzhooks.runs.ceremony import attest
from gzhooks.runs.checks import CheckWatcher
from gzhooks.runs.evidence import Review, review
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.sync import sync
from gzhooks.runs.verify import verify
from gzhooks.state.markers import markers_for
from gzhooks.text import listed, one_line

# Shows the review to a human, asks the question, and says whether they agreed.
Confirm = Callable[[Review, str], bool]


def finish(
    session: Session, obpi_id: str, confirm: Confirm, watcher: CheckWatcher
) -> Recorded:
    program, attestor = session.project.program, session.actor.name
    require_human(session.actor, obpi_id, program)
    if not attestor:
        set_name = NextCommand("git", "config", "--global", "user.name", "NAME")
        message = "git has no user.name to attest under."
        raise GzError("NO_IDENTITY", message, Hint("To set it:", set_name))

    events: list[Event] = []
    if position(session.current(obpi_id).run) != "completed":
        verified = verify(session, obpi_id, watcher, again=program.done(obpi_id))
        events += verified.events
        run = verified.obpi.active
        if run and run.stage == "ceremony":
            events += _ask_and_attest(session, obpi_id, run, attestor, confirm).events
    return sync(session, obpi_id, commit=True).with_earlier(events)


def _ask_and_attest(
    session: Session, obpi_id: str, run: Run, attestor: str, confirm: Confirm
) -> Recorded:
    program, history = session.project.program, session.history(obpi_id)
    # Nobody should read a review only to hear that the run is blocked.
    require_unblocked(history.obpi, run, program)
    shown = review(session.project, run, history)
    if not confirm(shown, f"Attest {obpi_id} as {one_line(attestor)}, and commit it?"):
        hint = Hint("When you are ready:", program.done(obpi_id))
        raise GzError("NOT_ATTESTED", f"{obpi_id} stays at ceremony.", hint)
    # The human may have taken their time, and an agent may have moved the run.
    session.reload(obpi_id)
    return attest(session, obpi_id, attestor, "Reviewed the evidence.", shown.digest)


def own_run(session: Session) -> str:
    """The id of the actor's one active run.

    One that is blocked or closed counts only as a last resort.
    """
    program = session.project.program
    markers = markers_for(session.state.unfinished.values(), program)
    own = [marker for marker in markers if marker.counts_for(session.actor.person)]
    free = [each for each in own if not (each.blockers or each.gzhooks.needs_upgrade)]
    found = [marker.obpi_id for marker in free or own]
    if not found:
        hint = Hint("To see all runs:", program.log())
        raise GzError("NO_RUN", "You have no active run.", hint)
    if len(found) > 1:
        message = f"You have several active runs: {listed(found)}."
        hint = Hint("Name one, for example:", program.done(found[-1]))
        raise GzError("AMBIGUOUS_ID", message, hint)
    return found[0]
