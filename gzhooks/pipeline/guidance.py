"""What to do next with a run, in the commands that work in this project."""

from gzhooks.pipeline.state import Obpi, Run

GZKIT = "uv run gz"


def resume_point(run: Run) -> str | None:
    """The stage that the next command enters."""
    if run.driver == "gzkit":
        return {
            "implement": "verify",
            "verify": "ceremony",
            "ceremony": "sync",
            "sync": None,
        }[run.stage]
    if run.stage in ("implement", "verify") or not run.verified:
        return "verify"
    return "sync" if run.stage == "ceremony" else None


def next_command(obpi: Obpi, program: str) -> str:
    run, pipeline = obpi.run, f"obpi pipeline {obpi.id}"
    if obpi.sides:
        return f"{program} obpi resolve {obpi.id}"
    if run is None or run.ending:
        again = " --from=implement" if run and run.ending == "completed" else ""
        return f"{program} {pipeline}{again}"
    if run.driver == "gzkit":
        return _gzkit_command(obpi.id, run)
    if run.holds:
        return f"{program} obpi unblock {obpi.id}"
    if resume_point(run) == "verify":
        return f"{program} {pipeline} --from=verify"
    if run.stage == "ceremony":
        return f"{program} {pipeline} --from=ceremony"
    return f"{program} {pipeline} --from=sync --commit"


def _gzkit_command(obpi_id: str, run: Run) -> str:
    if run.holds:
        return f"{GZKIT} obpi unblock {obpi_id} --ruling RULING --operator NAME"
    if run.stage == "sync":
        return f"{GZKIT} git-sync --apply --lint --test"
    return f"{GZKIT} obpi pipeline {obpi_id} --from={'verify' if run.blockers else resume_point(run)}"


def human_action(obpi: Obpi, program: str) -> str | None:
    run = obpi.active
    if run is None or obpi.sides:
        return None
    if run.holds:
        return (
            "; ".join(blocker.action for blocker in run.holds if blocker.action) or None
        )
    if run.stage == "ceremony" and run.driver == "gzkit":
        return "Review the evidence and give an attestation."
    if run.stage == "ceremony" and run.verified and run.mode == "normal":
        return f"Review the evidence and attest it, in your own terminal: {program} done {obpi.id}"
    return None
