"""The checks that several rules share. Each raises a refusal that ends with the command to type."""

from typing import NoReturn

from gzhooks.errors import GzError, then_run
from gzhooks.pipeline import transitions
from gzhooks.pipeline.commands import Content, Situation
from gzhooks.pipeline.events import Actor, Mode
from gzhooks.pipeline.guidance import next_command
from gzhooks.pipeline.overlap import overlap
from gzhooks.pipeline.state import Obpi, Run
from gzhooks.text import listed, one_line


def refuse(
    at: Situation, code: str, message: str, advice: str, arguments: str | None = None
) -> NoReturn:
    """`arguments` follow our program's name; by default the hint is the run's next command."""
    command = (
        f"{at.program} {arguments}" if arguments else next_command(at.obpi, at.program)
    )
    raise GzError(code, message, then_run(advice, command))


def wrong_position(at: Situation, action: str) -> NoReturn:
    obpi = at.obpi
    if obpi.active:
        message = f"{obpi.id} is at {obpi.active.stage}, so it cannot {action} now."
        refuse(at, "BAD_STAGE", message, "Its next step is:")
    if transitions.position(obpi.run) == "completed":
        refuse(
            at,
            "ALREADY_COMPLETED",
            f"{obpi.id} is completed.",
            "To work on it again, run:",
        )
    refuse(at, "NO_RUN", f"{obpi.id} has no active run.", "To start one, run:")


def require_transition(at: Situation, action: str) -> None:
    if not transitions.allows(at.obpi.run, action):
        wrong_position(at, action)


def require_active(at: Situation, action: str) -> Run:
    return at.obpi.active or wrong_position(at, action)


def require_human(actor: Actor, obpi_id: str, program: str) -> None:
    if actor.agent:
        message = f"Only a human can attest {obpi_id}, and this is running under {one_line(actor.agent)}."
        hint = then_run(
            "Ask them to run, in their own terminal:", f"{program} done {obpi_id}"
        )
        raise GzError("HUMAN_REQUIRED", message, hint)


def require_unblocked(at: Situation, run: Run) -> None:
    if run.holds:
        reasons = "; ".join(one_line(blocker.reason) for blocker in run.holds)
        refuse(
            at,
            "BLOCKED",
            f"{at.obpi.id} is blocked: {reasons}",
            "Once that is settled, run:",
        )


def require_verified(at: Situation, run: Run, content: Content) -> None:
    again = f"obpi pipeline {at.obpi.id} --from=verify"
    if not run.verified:
        refuse(
            at,
            "NOT_VERIFIED",
            f"{at.obpi.id} has no verification on record.",
            "Run:",
            again,
        )
    if content.digest != run.verified.digest:
        message = f"Changed since {at.obpi.id} was verified: {listed(content.differs) or 'files in scope'}."
        refuse(
            at, "STALE_ARTIFACT", message, "Undo the change, or verify again:", again
        )


def require_room(at: Situation, mode: Mode, allowed_paths: tuple[str, ...]) -> None:
    """One person has one unblocked run, unless all are in exception mode with disjoint scopes."""
    for other in at.others:
        run = other.active
        if run is None or other.sides or run.holder.person not in ("", at.actor.person):
            continue
        if mode == run.mode == "exception":
            if pair := overlap(allowed_paths, run.allowed_paths):
                ours, theirs = map(one_line, pair)
                message = f"{ours} in {at.obpi.id} overlaps {theirs} in {other.id}, which is active."
                _make_way(
                    at,
                    other,
                    "SCOPE_OVERLAP",
                    message,
                    "Narrow the Allowed Paths, or end that run",
                )
        elif not run.blockers:
            message = f"{other.id} is still active, at {run.stage}, and one person has one unblocked run."
            pause = f"{at.program} obpi block {other.id} --reason paused"
            _make_way(
                at, other, "RUN_ACTIVE", message, f"Pause it ({pause}), or end it"
            )


def _make_way(
    at: Situation, other: Obpi, code: str, message: str, advice: str
) -> NoReturn:
    abort = f"{at.program} obpi abort {other.id} --reason dropped"
    hint = then_run(
        f"{advice} ({abort}). To finish it instead, run:",
        next_command(other, at.program),
    )
    raise GzError(code, message, hint)
