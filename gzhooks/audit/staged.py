"""MERGED: write this module's docstring."""

import os
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gzhooks.audit.policy import check_agents_commit
from gzhooks.audit.problems import CommitProblem, problems_in
from gzhooks.change.claims import active, completed, full_state, rule_on
from gzhooks.change.commits import NewVersions, ProjectCommit, intact_events
from gzhooks.change.exceptions import (
    Excuse,
    answerable,
    excuse,
    find_revert,
    waived_paths,
)
from gzhooks.errors import GzError
from gzhooks.hints import Hint, NextCommand
from gzhooks.ledger.files import Source, sources
from gzhooks.ledger.fold import LedgerState, fold
from gzhooks.pipeline.events import Actor
from gzhooks.text import listed, one_line

if TYPE_CHECKING:
    from gzhooks.markers.index import AuditedPlan


# MERGED audit.staged:
# The checks for the commit that git is about to make.
#
# They read the index: pre-commit hides the rest.


def check_staged(
    step: ProjectCommit, *, is_agent: bool = False
) -> Iterator[CommitProblem | Excuse]:
    gate = step.project.config.gate
    if gate == "off":
        return
    problems = list(check_agents_commit(step)) if is_agent else []
    guarded = answerable(step)
    found = excuse(step, guarded, find_revert(step)) if guarded else None
    if found and is_agent and found.kind == "exempt-author":
        problems.append(_under_an_exempt_name(found))
    elif found:
        yield found
    elif guarded:
        problems += staged_problems(step, guarded)
    for problem in problems:
        if gate == "warn":
            yield Excuse(None, "warning", problem.message, problem.paths)
        else:
            yield problem


def _under_an_exempt_name(found: Excuse) -> CommitProblem:
    """The problem of an agent's commit that the audit would take for a bot's."""
    name = one_line(found.detail)
    message = f"An agent may not commit as the exempt author {name}."
    hint = Hint("Do the work in a run, and commit it by itself, under your own name.")
    return CommitProblem(None, "HUMAN_REQUIRED", message, hint, found.paths)


def obpis_of(step: ProjectCommit, person: str) -> list[str]:
    """The OBPIs whose events the commit adds, or whose files it changes.

    Only this person's runs count for the files.
    """
    after = step.after
    runs = active(step, full_state(after).unfinished) + completed(step)
    mine = [run for run in runs if run.run.counts_for(person)]
    files = [path for path in step.changes if not after.project.is_ledger(path)]
    worked_on = {run.obpi_id for run in mine if any(map(run.covers, files))}
    recorded = {entry.event.id for entry in intact_events(step.new_lines)}
    # An aborted run's events come along with the next work, which is not that OBPI's.
    return sorted(worked_on | (recorded & {run.obpi_id for run in runs}) or recorded)


def staged_problems(step: ProjectCommit, guarded: NewVersions) -> list[CommitProblem]:
    project = step.after.project
    try:
        problems = _check(step, guarded, full_state(step.after))
    except GzError as error:
        return [CommitProblem(None, error.code, error.message, error.hint)]
    unstaged = _permitting_unstaged_state(step, guarded) if problems else None
    if unstaged is None:
        return problems
    paths = tuple(path for problem in problems for path in problem.paths)
    message = f"A run covers this, but its events are not staged: {listed(paths)}."
    advice = (
        "Stage the ledger. If git has discarded the events, "
        f"first run `{step.program.repair_markers()}`."
    )
    covering = (
        claim.run
        for claim in active(step, unstaged.unfinished)
        if any(map(claim.covers, guarded))
    )
    briefs = (
        run.brief.path
        for run in covering
        if run.brief and not step.after.lookup(run.brief.path)
    )
    names = filter(None, (project.config.ledger, project.gzkit_ledger, *briefs))
    present = (
        step.folder + name for name in names if os.path.exists(project.path(name))
    )
    to_stage = list(present) or [step.folder + project.config.ledger]
    command = NextCommand("git", "add", *to_stage)
    return [
        CommitProblem(None, "LEDGER_NOT_STAGED", message, Hint(advice, command), paths)
    ]


def _check(
    step: ProjectCommit, guarded: NewVersions, state: LedgerState
) -> list[CommitProblem]:
    runs, plan = active(step, state.unfinished), _plan(step, state)
    problems = problems_in(step, rule_on(step, guarded, runs), runs, plan)
    # Finding the completed runs takes the parent's ledger too, so it waits until they
    # could matter.
    if problems or step.project.config.gate == "planned":
        runs += completed(step)
        return problems_in(step, rule_on(step, guarded, runs), runs, plan)
    return problems


def _permitting_unstaged_state(
    step: ProjectCommit, guarded: NewVersions
) -> LedgerState | None:
    state = unstaged_state(step)
    with suppress(GzError, OSError):
        return None if state is None or _check(step, guarded, state) else state
    return None


def unstaged_state(step: ProjectCommit) -> LedgerState | None:
    """While pre-commit hides unstaged lines, their spare copies still show."""
    from gzhooks.ledger.spare_copies import Pending

    project = step.after.project
    spare = Source("spare copies", lambda: BytesIO(Pending(project).lines()))
    with suppress(GzError, OSError):
        return fold(project, (), [*sources(project), spare]).state
    return None


def _plan(step: ProjectCommit, state: LedgerState) -> "AuditedPlan | None":
    if step.project.config.gate != "planned":
        return None
    from gzhooks.markers.refresh import Briefs, current_plan

    return current_plan(Briefs(step.after.project), state)


# MERGED audit.humans:
# What differs when the commit is a human's: the advice, and `waive_humans`.


def for_a_human(
    step: ProjectCommit, problem: CommitProblem, actor: Actor
) -> CommitProblem:
    """A human need not start or reopen a run first, as `gz done` does all of that."""
    program = step.program
    if problem.code == "NOT_ATTESTED":
        advice = "To review, attest and commit it, run:"
        return replace(problem, hint=Hint(advice, program.done()))
    if problem.code != "NO_RUN":
        return problem
    state = unstaged_state(step)
    for obpi in state.unfinished.values() if state else ():
        if obpi.active and obpi.active.is_at_work_for(actor):
            if obpi.active.followed:
                return problem  # Finishing the run would take it from the other tool.
            message = f"Outside the scope of {obpi.id}: {listed(problem.paths)}."
            advice = (
                f"If it is other work, run `{program.pause(obpi.id)}` and try again.\n"
                "To take it into that run, and review and commit the whole run:"
            )
            hint = Hint(advice, program.done(obpi.id, take_all=True))
            return replace(problem, message=message, hint=hint)
    title = "Change " + problem.paths[0].rpartition("/")[2]
    advice = "To review and commit your changes, run this, with your own message:"
    return replace(problem, hint=Hint(advice, program.done(message=title)))


def is_waived(step: ProjectCommit, problem: CommitProblem) -> bool:
    return problem.code == "NO_RUN" and step.project.config.waive_humans


def paths_to_waive(step: ProjectCommit) -> list[str]:
    """The staged, guarded files that no run covers."""
    config = step.project.config
    guarded = answerable(step) if config.waive_humans and config.gate != "off" else {}
    if not guarded or excuse(step, guarded, find_revert(step)):
        return []
    waived = (each for each in staged_problems(step, guarded) if is_waived(step, each))
    return [path.removeprefix(step.folder) for each in waived for path in each.paths]


def paths_to_waive_again(
    amended: ProjectCommit, staged: list[str], *, is_certain: bool
) -> list[str]:
    """The same for a commit that takes HEAD's place: what HEAD waived, and `staged`.

    If it may be a new commit after all, no other edit of HEAD's may be covered.
    """
    head = amended.objects.resolve("HEAD")
    if head is None or not amended.project.config.waive_humans:
        return []
    old = amended.step_of(head)
    in_head = answerable(old)
    own = [path for path in staged if is_certain or path not in in_head]
    paths = {*waived_paths(old, in_head), *own}
    return [path for path in answerable(amended) if path in paths]
