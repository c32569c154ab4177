"""The checks that several rules share. Each refusal ends with the command to type."""

from typing import NoReturn

from gzhooks.errors import GzError
from gzhooks.hints import Hint, NextCommand, Program, upgrade_hint
from gzhooks.pipeline.commands import Content, Situation, Staleness
from gzhooks.pipeline.events import Actor, Evidence, Mode
from gzhooks.pipeline.guidance import next_command
from gzhooks.pipeline.scope import overlap
from gzhooks.pipeline.state import TRANSITIONS, Obpi, Run, position
from gzhooks.text import listed, one_line

STALE: dict[Staleness, str] = {
    "content": "they ran on other content",
    "clone": "they ran in another clone",
    "checks": "there is now one that has not run",
}


def refuse(
    at: Situation,
    code: str,
    message: str,
    advice: str,
    command: NextCommand | None = None,
) -> NoReturn:
    """Raise a refusal whose hint ends with `command`, or else the run's next one."""
    command = command or next_command(at.obpi, at.program)
    raise GzError(code, message, Hint(advice, command))


def _refuse_position(at: Situation, action: str) -> NoReturn:
    """Refuse an action that is not allowed from the run's position."""
    obpi = at.obpi
    if obpi.active:
        message = f"{obpi.id} is at {obpi.active.stage}, so it cannot {action} now."
        refuse(at, "BAD_STAGE", message, "Its next step is:")
    if position(obpi.run) == "completed":
        message = f"{obpi.id} is completed."
        refuse(at, "ALREADY_COMPLETED", message, "To work on it again, run:")
    refuse(at, "NO_RUN", f"{obpi.id} has no active run.", "To start one, run:")


def require_transition(at: Situation, action: str) -> None:
    allowed_from, _ = TRANSITIONS[action]
    if position(at.obpi.run) not in allowed_from:
        _refuse_position(at, action)


def require_active(at: Situation, action: str) -> Run:
    if at.obpi.active is None:
        _refuse_position(at, action)
    return at.obpi.active


def require_understood(obpi: Obpi, program: Program) -> None:
    """Refuse if the run holds an event whose meaning we do not know."""
    if obpi.needs_upgrade:
        message = f"{obpi.id} has an event from a newer version of gzhooks."
        raise GzError("NEWER_VERSION", message, upgrade_hint(program))


def require_human(actor: Actor, obpi_id: str | None, program: Program) -> None:
    if actor.agent:
        agent = one_line(actor.agent)
        what = obpi_id or "a change"
        message = f"Only a human can attest {what}, and this is running under {agent}."
        hint = Hint("Ask them to run, in their own terminal:", program.done(obpi_id))
        raise GzError("HUMAN_REQUIRED", message, hint)


def require_unblocked(obpi: Obpi, run: Run, program: Program) -> None:
    if run.holds:
        reasons = "; ".join(one_line(blocker.reason) for blocker in run.holds)
        hint = Hint("Once that is settled, run:", next_command(obpi, program))
        raise GzError("BLOCKED", f"{obpi.id} is blocked: {reasons}", hint)


def require_verified(at: Situation, run: Run, content: Content) -> Evidence:
    """The run's evidence. Refuses unless it is for the files in scope as they are."""
    verify = at.program.verify(at.obpi.id)
    if not (run.verified and run.verified.change):
        message = f"{at.obpi.id} has no verified change on record."
        refuse(at, "NOT_VERIFIED", message, "Run:", verify)
    if not content.matches(run.verified):
        files = listed(content.differs) or "files in scope"
        message = f"Changed since {at.obpi.id} was verified: {files}."
        advice = "Undo the change, or verify again:"
        refuse(at, "STALE_ARTIFACT", message, advice, verify)
    return run.verified


def require_ended(obpi: Obpi, program: Program) -> None:
    """Refuse a second attestation of a run that is still active."""
    if obpi.active:
        message = (
            f"{obpi.id} is at {obpi.active.stage}, "
            "and only a completed run takes a second attestation."
        )
        hint = Hint("Its next step is:", next_command(obpi, program))
        raise GzError("BAD_STAGE", message, hint)


def require_room(at: Situation, mode: Mode, allowed_paths: tuple[str, ...]) -> None:
    """Refuse if another of the actor's runs is in the way of this one.

    In each worktree, one person has one unblocked run. In exception mode they can have
    several, if their scopes do not overlap.
    """
    for other in at.others:
        run = other.active
        # A run that can be neither paused nor ended must not stop other work.
        if run is None or other.sides or other.needs_upgrade:
            continue
        if run.holder.person not in ("", at.actor.person):
            continue
        # A new worktree inherits the runs that were committed in another.
        if run.holder.worktree != at.actor.worktree:
            continue
        if mode == run.mode == "exception":
            _require_apart(at, allowed_paths, other, run)
        elif not run.blockers:
            message = (
                f"{other.id} is still active, at {run.stage}, "
                "and one person has one unblocked run."
            )
            advice = f"Pause it ({at.program.pause(other.id)}), or end it"
            _refuse_for_other_run(at, other, "RUN_ACTIVE", message, advice)


def _require_apart(
    at: Situation, allowed_paths: tuple[str, ...], other: Obpi, run: Run
) -> None:
    pair = overlap(allowed_paths, run.allowed_paths, at.is_folder)
    if pair:
        ours, theirs = map(one_line, pair)
        message = (
            f"{ours} in {at.obpi.id} overlaps {theirs} in {other.id}, which is active."
        )
        advice = "Narrow the Allowed Paths, or end that run"
        _refuse_for_other_run(at, other, "SCOPE_OVERLAP", message, advice)


def _refuse_for_other_run(
    at: Situation, other: Obpi, code: str, message: str, advice: str
) -> NoReturn:
    abort = at.program.abort(other.id)
    advice = f"{advice} ({abort}). To finish it instead, run:"
    refuse(at, code, message, advice, next_command(other, at.program))
