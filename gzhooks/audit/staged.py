"""The checks for the commit that git is about to make.

They read the index: pre-commit hides the rest.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from typing import TYPE_CHECKING

from gzhooks.audit.findings import CommitProblem
from gzhooks.audit.policy import check_agents_commit
from gzhooks.audit.refusals import problems_in
from gzhooks.change.excuses import Excuse, answerable, excuse
from gzhooks.change.ledgers import active, completed, full_state
from gzhooks.change.lines import intact_events
from gzhooks.change.reverts import find_revert
from gzhooks.change.rules import rule_on
from gzhooks.change.steps import NewVersions, ProjectCommit
from gzhooks.errors import GzError
from gzhooks.hints import Hint, NextCommand
from gzhooks.ledger.files import Source, sources
from gzhooks.ledger.fold import LedgerState, fold
from gzhooks.text import listed, one_line

if TYPE_CHECKING:
    from gzhooks.state.index import AuditedPlan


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
    from gzhooks.ledger.pending import Pending

    project = step.after.project
    spare = Source("spare copies", lambda: BytesIO(Pending(project).lines()))
    with suppress(GzError, OSError):
        return fold(project, (), [*sources(project), spare]).state
    return None


def _plan(step: ProjectCommit, state: LedgerState) -> "AuditedPlan | None":
    if step.project.config.gate != "planned":
        return None
    from gzhooks.state.scopes import Briefs, current_plan

    return current_plan(Briefs(step.after.project), state)
