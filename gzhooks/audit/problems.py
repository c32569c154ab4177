"""What fails a commit check, and the words in which a file is refused."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from msgspec import Struct

from gzhooks.change.commits import ProjectCommit
from gzhooks.change.exceptions import CommitException
from gzhooks.change.runs import FileResults, Refusal, RunInTree
from gzhooks.errors import GzError
from gzhooks.hints import Hint, NextCommand, upgrade_hint
from gzhooks.pipeline.scope import (
    outside_scopes,
    pattern_for,
    patterns_for,
    widening_hint,
)
from gzhooks.text import listed

if TYPE_CHECKING:
    from gzhooks.markers.index import AuditedPlan


class CommitProblem(Struct, frozen=True):
    """Something that fails a check.

    `commit` is None for the staged files. `paths` are from the top of the repository.
    """

    commit: str | None
    code: str
    message: str
    hint: Hint
    paths: tuple[str, ...] = ()

    @classmethod
    def of(cls, error: GzError, commit: str | None, paths: tuple[str, ...]) -> Self:
        return cls(commit, error.code, error.message, error.hint, paths)

    def as_warning(self) -> CommitException:
        return CommitException(self.commit, "warning", self.message, self.paths)

    def __str__(self) -> str:
        label = f"{self.commit[:10]} " if self.commit else ""
        return f"{label}{self.message}\n{self.hint}"


def problems_in(
    commit: ProjectCommit,
    files: FileResults,
    runs: Sequence[RunInTree],
    plan: "AuditedPlan | None" = None,
) -> list[CommitProblem]:
    """The refused files as problems, one for each reason.

    Under `gate = "planned"`, a file that no run covers is refused only if `plan` does.
    """
    refused: dict[Refusal, list[str]] = defaultdict(list)
    for path, refusal in files.refused.items():
        if refusal.code != "NO_RUN" or commit.project.config.gate != "planned":
            refused[refusal].append(path)
        elif plan and plan.scope.covers(path):
            refused[Refusal("NOT_STARTED", plan.obpi_id)].append(path)
    return [
        _explain(commit, refusal, paths, runs) for refusal, paths in refused.items()
    ]


def _explain(
    commit: ProjectCommit, refusal: Refusal, paths: list[str], runs: Sequence[RunInTree]
) -> CommitProblem:
    code, obpi_id = refusal
    program = commit.program
    match code:
        case "CONFLICT":
            why = f"{obpi_id} covers this, but is in conflict"
            advice = "To see the sides and settle it, run:"
            hint = Hint(advice, program.resolve(obpi_id))
        case "NEWER_VERSION":
            why = f"{obpi_id} covers this, but has an event from a newer version"
            hint = upgrade_hint(program)
        case "NOT_ATTESTED" if _closed_against_its_adr(runs, obpi_id):
            why = f"{obpi_id} closed itself, which its ADR on the trunk does not allow"
            advice = "To have a human attest it, reopen the run:"
            hint = Hint(advice, program.reopen(obpi_id))
        case "NOT_ATTESTED":
            why = f"This is not the content that was attested for {obpi_id}"
            advice = (
                "Stage the attested content, "
                "or reopen the run to verify and attest it again:"
            )
            hint = Hint(advice, program.reopen(obpi_id))
        case "NOT_STARTED":
            why = (
                f"The plan for {obpi_id} passed its audit and covers this, "
                "but no run has started"
            )
            hint = Hint("To start it, run:", program.enter(obpi_id))
        case "NO_RUN":
            active = [run for run in runs if not run.state.ending]
            why, hint = _no_run(commit, paths, active)
    shown = commit.from_top(paths)
    return CommitProblem(commit.id, code, f"{why}: {listed(shown)}.", hint, shown)


def _closed_against_its_adr(runs: Sequence[RunInTree], obpi_id: str) -> bool:
    own = (run for run in runs if run.obpi_id == obpi_id)
    return any(run.is_self_closed and not run.attested for run in own)


def _no_run(
    commit: ProjectCommit, paths: list[str], active: list[RunInTree]
) -> tuple[str, Hint]:
    """Why no run covers the paths, and how to start or widen one."""
    program = commit.program
    if not active:
        reopen = commit.after.project.program.reopen()
        advice = (
            f"To amend the work that you finished last, run `{reopen}`.\n"
            "Otherwise, name the work:"
        )
        start = program.start(pattern_for(paths[0]))
        return "Guarded, and no run is active", Hint(advice, start)
    outside = outside_scopes([(run.obpi_id, run.allowed_paths) for run in active])
    latest = max(active, key=lambda run: run.state.updated_at)
    typed_id = latest.obpi_id if len(active) > 1 else None
    hint = widening_hint(program.allow(patterns_for(paths, most=10), typed_id))
    # A followed run takes its scope from the brief that is staged.
    if latest.state.followed:
        hint = widening_hint(NextCommand("git", "add", "BRIEF"), by_hand=True)
    return outside[0].upper() + outside[1:], hint
