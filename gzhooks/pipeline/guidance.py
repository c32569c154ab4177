"""What to do next with a run, in the commands that work in this project."""

from gzhooks.hints import NextCommand, Program, gzkit_command
from gzhooks.pipeline.state import Obpi, Run

_GZKITS_NEXT_STAGE = {"implement": "verify", "verify": "ceremony", "ceremony": "sync"}


def resume_point(run: Run) -> str | None:
    """The stage that the next command enters."""
    if run.driven_by_gzkit:
        return _GZKITS_NEXT_STAGE.get(run.stage)
    if run.stage in ("implement", "verify") or not run.verified:
        return "verify"
    return "sync" if run.stage == "ceremony" else None


def next_command(obpi: Obpi, program: Program) -> NextCommand:
    run = obpi.run
    if obpi.needs_upgrade:
        # Only the newer version can tell what comes next.
        return program.state()
    if obpi.sides:
        return program.resolve(obpi.id)
    if run is None or run.ending == "aborted":
        return program.enter(obpi.id)
    if run.ending == "completed":
        return program.reopen(obpi.id)
    if run.driven_by_gzkit:
        return _next_in_gzkit(obpi.id, run)
    if run.holds:
        return program.resume(obpi.id)
    if resume_point(run) == "verify":
        return program.verify(obpi.id)
    if run.awaits_attestation:
        return program.review(obpi.id)
    if run.stage == "ceremony":
        return program.show_evidence(obpi.id)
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
    if obpi.needs_upgrade:
        return "Upgrade gzhooks: this run has an event from a newer version."
    run = obpi.active
    if run is None or obpi.sides:
        return None
    if run.holds:
        actions = [blocker.action for blocker in run.holds if blocker.action]
        return "; ".join(actions) or None
    if run.stage == "ceremony" and run.driven_by_gzkit:
        return "Review the evidence and give an attestation."
    if run.awaits_attestation:
        done = program.done(obpi.id)
        return f"Review the evidence and attest it, in your own terminal: {done}"
    return None
