"""The decision table for one changed, guarded file, and its refusals in words."""

from collections import defaultdict
from typing import TYPE_CHECKING, Literal

from gzhooks.audit.claims import RunInTree
from gzhooks.audit.findings import CommitProblem
from gzhooks.audit.objects import Changes
from gzhooks.audit.steps import ProjectCommit
from gzhooks.errors import then_run
from gzhooks.pipeline.scope import describe, pattern_for
from gzhooks.text import listed, quoted

if TYPE_CHECKING:
    from gzhooks.state.index import AuditedPlan

# Why a file is refused, and the OBPI that is the reason, if one is.
Refusal = tuple[Literal["CONFLICT", "NOT_ATTESTED", "NOT_STARTED", "NO_RUN"], str]


def check_changes(
    step: ProjectCommit,
    guarded: Changes,
    runs: list[RunInTree],
    plan: "AuditedPlan | None" = None,
) -> list[CommitProblem]:
    """`plan` is what `gate = "planned"` guards."""
    refused: dict[Refusal, list[str]] = defaultdict(list)
    for path, blob in guarded.items():
        refusal = _rule(runs, path, blob)
        if refusal == ("NO_RUN", "") and step.project.config.gate == "planned":
            refusal = (
                ("NOT_STARTED", plan.obpi_id)
                if plan and plan.scope.covers(path)
                else None
            )
        if refusal:
            refused[refusal].append(path)
    return [_explain(step, refusal, paths, runs) for refusal, paths in refused.items()]


def _rule(runs: list[RunInTree], path: str, blob: str | None) -> Refusal | None:
    """First match wins."""
    covering = [run for run in runs if run.covers(path)]
    if not covering:
        return "NO_RUN", ""
    if torn := next((run for run in covering if run.in_conflict), None):
        return "CONFLICT", torn.obpi_id
    if not any(run.permits(path, blob) for run in covering):
        return "NOT_ATTESTED", covering[0].obpi_id
    return None


def _explain(
    step: ProjectCommit, refusal: Refusal, paths: list[str], runs: list[RunInTree]
) -> CommitProblem:
    code, obpi_id = refusal
    shown = tuple(step.folder + path for path in paths)
    match code:
        case "CONFLICT":
            why, advice = (
                f"{obpi_id} covers this, but is in conflict",
                "To see the sides and settle it, run:",
            )
            command = step.gz(f"obpi resolve {obpi_id}")
        case "NOT_ATTESTED":
            why = f"This is not the content that was attested for {obpi_id}"
            advice = "Stage the attested content, or reopen the run to verify and attest it again:"
            command = step.gz(f"obpi pipeline {obpi_id} --from=implement")
        case "NOT_STARTED":
            why = f"The plan for {obpi_id} passed its audit and covers this, but no run has started"
            advice, command = "To start it, run:", step.gz(f"obpi pipeline {obpi_id}")
        case "NO_RUN":
            why, advice, command = _no_run(
                step, paths[0], [run for run in runs if not run.run.ending]
            )
    return CommitProblem(
        step.commit.id,
        code,
        f"{why}: {listed(shown)}.",
        then_run(advice, command),
        shown,
    )


def _no_run(
    step: ProjectCommit, path: str, active: list[RunInTree]
) -> tuple[str, str, str]:
    if not active:
        reopen = f"{step.after.project.program} obpi pipeline ID --from=implement"
        advice = f"If the work has a brief, even a completed one, run `{reopen}`.\nOtherwise, name it:"
        start = f"start 'What the work is' --allow {quoted(pattern_for(path))}"
        return "Guarded, and no run is active", advice, step.gz(start)
    scopes = listed(
        [f"{run.obpi_id} ({describe(run.allowed_paths)})" for run in active], 3
    )
    advice = "If it belongs to this work, add it to the brief's Allowed Paths"
    latest = max(active, key=lambda claim: claim.run.updated_at)
    if latest.run.driver != "gzhooks":
        return (
            f"Outside the scope of {scopes}",
            f"{advice}, and stage the brief:",
            "git add BRIEF",
        )
    command = step.gz(f"obpi pipeline {latest.obpi_id} --from=implement")
    return f"Outside the scope of {scopes}", f"{advice}, then run:", command
