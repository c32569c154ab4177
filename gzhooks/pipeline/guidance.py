"""Decides a run's next step, and spells it as a command."""

from gzhooks.hints import NextCommand, Program, gzkit_command
from gzhooks.pipeline import NextStep
from gzhooks.pipeline.state import Obpi, Run

_GZKITS_NEXT_STAGE = {"implement": "verify", "verify": "ceremony", "ceremony": "sync"}


def next_step(obpi: Obpi) -> NextStep:
    """What must happen next for the OBPI to move on."""
    run = obpi.run
    if obpi.needs_upgrade:
        return "upgrade"
    if obpi.sides:
        return "resolve"
    if run is None or run.ending == "aborted":
        return "start"
    if run.ending == "completed":
        return "reopen"
    if run.driven_by_gzkit:
        return "gzkit"
    if run.holds:
        return "resume"
    if resume_point(run) == "verify":
        return "verify"
    if run.awaits_attestation:
        return "attest"
    if run.stage == "ceremony":
        return "self-close"
    return "sync"


def resume_point(run: Run) -> str | None:
    """The stage that the next command enters."""
    if run.driven_by_gzkit:
        return _GZKITS_NEXT_STAGE.get(run.stage)
    if run.stage in ("implement", "verify") or not run.verified:
        return "verify"
    return "sync" if run.stage == "ceremony" else None


def next_command(obpi: Obpi, program: Program) -> NextCommand:
    """The command that takes the OBPI's next step."""
    match next_step(obpi):
        case "upgrade":
            # Only the newer version can tell what comes next.
            return program.state()
        case "resolve":
            return program.resolve(obpi.id)
        case "start":
            return program.enter(obpi.id)
        case "reopen":
            return program.reopen(obpi.id)
        case "gzkit":
            assert obpi.run
            return _next_in_gzkit(obpi.id, obpi.run)
        case "resume":
            return program.resume(obpi.id)
        case "verify":
            return program.verify(obpi.id)
        case "attest":
            return program.review(obpi.id)
        case "self-close":
            return program.show_evidence(obpi.id)
        case "sync":
            return program.sync(obpi.id)


def _next_in_gzkit(obpi_id: str, run: Run) -> NextCommand:
    if run.holds:
        ruling = ("--ruling", "RULING", "--operator", "NAME")
        return gzkit_command("obpi", "unblock", obpi_id, *ruling)
    if run.stage == "sync":
        return gzkit_command("git-sync", "--apply", "--lint", "--test")
    stage = "verify" if run.blockers else resume_point(run)
    return gzkit_command("obpi", "pipeline", obpi_id, f"--from={stage}")


def human_action(obpi: Obpi, program: Program) -> str | None:
    """What a human must do before the run can go on, if anything."""
    step, run = next_step(obpi), obpi.active
    if step == "upgrade":
        return "Upgrade gzhooks: this run has an event from a newer version."
    if step == "attest":
        done = program.done(obpi.id)
        return f"Review the evidence and attest it, in your own terminal: {done}"
    if step == "resolve" or run is None:
        return None
    if run.holds:
        actions = [blocker.action for blocker in run.holds if blocker.action]
        return "; ".join(actions) or None
    if step == "gzkit" and run.stage == "ceremony":
        return "Review the evidence and give an attestation."
    return None
