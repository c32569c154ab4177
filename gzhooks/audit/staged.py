"""The `pipeline-gate` check of the commit that git is about to make.

It reads the index, since pre-commit hides the rest. A refusal is worded for an agent. A
human gets other advice (`for_a_human`) or, under `waive_humans`, a waiver.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from gzhooks.audit.problems import CommitProblem, check_agents_commit, problems_in
from gzhooks.change.commits import NewVersions, ProjectCommit, intact_events
from gzhooks.change.exceptions import (
    CommitException,
    changes_to_check,
    find_exception,
    find_revert,
    waived_paths,
)
from gzhooks.change.runs import (
    Unfinished,
    active,
    check_files,
    completed,
    has_verification,
)
from gzhooks.change.snapshots import Snapshot
from gzhooks.errors import GzError
from gzhooks.git.masks import Masks
from gzhooks.hints import Hint, NextCommand
from gzhooks.ledger.files import LedgerFiles, Source, list_ledger
from gzhooks.ledger.fold import LedgerState, fold
from gzhooks.markers.cache import save
from gzhooks.markers.stamps import read_sealed
from gzhooks.pipeline.events import Actor
from gzhooks.pipeline.state import Obpi, Run
from gzhooks.project.layout import CACHE
from gzhooks.text import listed, one_line

if TYPE_CHECKING:
    from gzhooks.markers.index import AuditedPlan


def check_staged(
    commit: ProjectCommit, *, is_agent: bool = False, in_hook: bool = True
) -> Iterator[CommitProblem | CommitException]:
    """The staged commit's problems, and any exception that lets it pass.

    `in_hook` says that git will run our hook for the trailers next.
    """
    gate = commit.project.config.gate
    if gate == "off":
        return
    problems = list(check_agents_commit(commit)) if is_agent else []
    problems += _sandbox_problems(commit)
    guarded = changes_to_check(commit)
    revert = find_revert(commit) if guarded else None
    exception = find_exception(commit, guarded, revert) if guarded else None
    if exception and is_agent and exception.kind == "exempt-author":
        problems.append(_under_an_exempt_name(exception))
    elif exception:
        yield exception
    elif guarded:
        problems += _file_problems(commit, guarded)
        if in_hook:
            _leave_for_trailers(commit.after)
    for problem in problems:
        yield problem.as_warning() if gate == "warn" else problem


def _sandbox_problems(commit: ProjectCommit) -> Iterator[CommitProblem]:
    """Refuse what `git add` has made of a sandbox's masks and placeholders."""
    masks = Masks(commit.after.project.root)
    paths = set()
    for path, version in commit.changes.items():
        if mask := masks.over(path):
            paths.add(os.fsdecode(mask))
        elif version and masks.is_placeholder(path):
            paths.add(path)
    if not paths:
        return
    shown = commit.from_top(sorted(paths))
    message = (
        "A sandbox covers these paths, so git would commit them as empty, "
        f"deleted or replaced: {listed(shown)}."
    )
    advice = "Commit without them, and without `-a`. If they are staged, first run:"
    pathspecs = (f":(top,literal){path}" for path in shown)
    unstage = NextCommand("git", "restore", "--staged", *pathspecs)
    yield CommitProblem(None, "MASKED", message, Hint(advice, unstage), shown)


def _under_an_exempt_name(exception: CommitException) -> CommitProblem:
    """The problem of an agent's commit that the audit would take for a bot's."""
    name = one_line(exception.detail)
    message = f"An agent may not commit as the exempt author {name}."
    hint = Hint("Do the work in a run, and commit it by itself, under your own name.")
    return CommitProblem(None, "HUMAN_REQUIRED", message, hint, exception.paths)


def _file_problems(commit: ProjectCommit, guarded: NewVersions) -> list[CommitProblem]:
    """The problems of the guarded files that the staged ledger's runs do not pass."""
    try:
        problems = _check(commit, guarded, commit.after.folded.state)
    except GzError as error:
        return [CommitProblem.of(error, None, ())]
    unstaged = _unstaged_state(commit) if problems else None
    try:
        if unstaged is None or _check(commit, guarded, unstaged):
            return problems
    except (GzError, OSError):
        return problems  # The commit is refused either way.
    paths = tuple(path for problem in problems for path in problem.paths)
    message = f"A run covers this, but its events are not staged: {listed(paths)}."
    advice = (
        "Stage the ledger. If git has discarded the events, "
        f"first run `{commit.program.repair_markers()}`."
    )
    add = NextCommand("git", "add", *_to_stage(commit, guarded, unstaged))
    return [CommitProblem(None, "LEDGER_NOT_STAGED", message, Hint(advice, add), paths)]


def _to_stage(
    commit: ProjectCommit, guarded: NewVersions, state: LedgerState
) -> list[str]:
    """The ledger, and the unstaged briefs of the runs that cover these files."""
    project = commit.after.project
    names = [project.config.ledger, project.gzkit_ledger]
    for run in active(commit, state.unfinished):
        brief, covers_one = run.state.brief, any(map(run.covers, guarded))
        if covers_one and brief and not commit.after.lookup(brief.path):
            names.append(brief.path)
    present = [name for name in names if name and os.path.exists(project.path(name))]
    return [commit.folder + name for name in present or [project.config.ledger]]


def _check(
    commit: ProjectCommit, guarded: NewVersions, state: LedgerState
) -> list[CommitProblem]:
    """The problems of the guarded files, against the runs in this state."""
    runs = active(commit, _unmerged(commit, state.unfinished))
    plan = _plan(commit, state)
    problems = problems_in(commit, check_files(commit, guarded, runs), runs, plan)
    # Finding the completed runs takes the parent's ledger too, so it waits until they
    # could matter.
    if problems or commit.project.config.gate == "planned":
        runs += completed(commit)
        return problems_in(commit, check_files(commit, guarded, runs), runs, plan)
    return problems


def _unmerged(commit: ProjectCommit, unfinished: Unfinished) -> Unfinished:
    """The unfinished OBPIs, less those that were merged with no attestation."""
    project, obpis = commit.after.project, unfinished.values()
    waiting = [
        each for each in obpis if each.active and _was_waiting(commit, each.active)
    ]
    if not waiting:
        return unfinished
    # Few commits meet such a run, and the hook has a time budget.
    from gzhooks.markers.files import markers_for
    from gzhooks.markers.merged import merged_runs

    merged = merged_runs(project, markers_for(waiting, project.program))
    return {key: obpi for key, obpi in unfinished.items() if key not in merged}


def _unstaged_state(commit: ProjectCommit) -> LedgerState | None:
    """The state with the unstaged events, or None if that cannot be read.

    While pre-commit hides unstaged lines, their spare copies still show.
    """
    from gzhooks.ledger.spare_copies import SpareCopies

    project = commit.after.project
    spare = Source("spare copies", lambda: BytesIO(SpareCopies(project).lines()))

    def with_spare_copies() -> LedgerFiles:
        finished, others, on_disk = list_ledger(project)
        return LedgerFiles(
            finished,
            [*others, spare.name],
            lambda name: spare if name == spare.name else on_disk(name),
        )

    try:
        return fold(project, files=with_spare_copies).state
    except (GzError, OSError):
        return None  # It only refines the advice of a refusal.


def _plan(commit: ProjectCommit, state: LedgerState) -> "AuditedPlan | None":
    """The audited plan whose files `gate = "planned"` guards."""
    if commit.project.config.gate != "planned":
        return None
    from gzhooks.markers.refresh import Briefs, current_plan

    return current_plan(Briefs(commit.after.project), state)


def obpis_of(commit: ProjectCommit, person: str) -> list[str]:
    """The OBPIs whose events the commit adds, or whose files it changes.

    Only this person's runs count for the files.
    """
    after = commit.after
    unfinished = _unmerged(commit, _unfinished_for_trailers(after))
    runs = active(commit, unfinished) + completed(commit)
    mine = [run for run in runs if run.state.counts_for(person)]
    files = [path for path in commit.changes if not after.project.is_ledger(path)]
    at_work = [run for run in mine if not _was_waiting(commit, run.state)] or mine
    worked_on = {run.obpi_id for run in at_work if any(map(run.covers, files))}
    recorded = {entry.event.id for entry in intact_events(commit.new_lines)}
    # An aborted run's events come along with the next work, which is not that OBPI's.
    not_aborted = recorded & {run.obpi_id for run in runs}
    return sorted((worked_on | not_aborted) or recorded)


def _leave_for_trailers(snapshot: Snapshot) -> None:
    """Save the tree's unfinished OBPIs, since the next hook would fold them again."""
    project = snapshot.project
    if project.team and os.path.isdir(project.path(CACHE)):
        with suppress(GzError):  # The check has reported that damage.
            left = snapshot.tree, snapshot.folded.state.unfinished
            save(project.root, "staged", msgspec.msgpack.encode(left))


def _unfinished_for_trailers(snapshot: Snapshot) -> Unfinished:
    """The tree's unfinished OBPIs. Trailers decide nothing, so the cache will do."""
    left = read_sealed(snapshot.project.root, "staged")
    if left:
        tree, unfinished = msgspec.msgpack.decode(left, type=tuple[str, Unfinished])
        if tree == snapshot.tree:
            return unfinished
    return snapshot.folded.state.unfinished


def _was_waiting(commit: ProjectCommit, run: Run) -> bool:
    """Whether an earlier commit holds the run as verified, and it has not ended."""
    return not run.ending and has_verification(commit.before[0], run)


def for_a_human(
    commit: ProjectCommit, problem: CommitProblem, actor: Actor
) -> CommitProblem:
    """Reword the problem for a human, who is advised to run `gz done`."""
    program = commit.program
    if problem.code == "NOT_ATTESTED":
        advice = "To review, attest and commit it, run:"
        return replace(problem, hint=Hint(advice, program.done()))
    if problem.code != "NO_RUN":
        return problem
    state = _unstaged_state(commit)
    obpis = _unmerged(commit, state.unfinished).values() if state else ()
    # Of a stack, the run on top comes first.
    for obpi in sorted(obpis, key=_start_time, reverse=True):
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


def _start_time(obpi: Obpi) -> str:
    return obpi.run.start.ts if obpi.run else ""


def is_waived(commit: ProjectCommit, problem: CommitProblem) -> bool:
    """Whether a human's commit gets a bound waiver instead of this refusal."""
    return problem.code == "NO_RUN" and commit.project.config.waive_humans


def paths_to_waive(commit: ProjectCommit) -> list[str]:
    """The staged, guarded files that no run covers, if `waive_humans` is on."""
    config = commit.project.config
    if not config.waive_humans or config.gate == "off":
        return []
    guarded = changes_to_check(commit)
    if not guarded or find_exception(commit, guarded, find_revert(commit)):
        return []
    problems = _file_problems(commit, guarded)
    waived = (each for each in problems if is_waived(commit, each))
    return [path.removeprefix(commit.folder) for each in waived for path in each.paths]


def paths_to_waive_again(
    amended: ProjectCommit, staged: list[str], *, is_certain: bool
) -> list[str]:
    """The paths to waive when amending HEAD: those that HEAD waived, and `staged`.

    If it is not certain to be an amendment, no other edit of HEAD's may be covered.
    """
    head = amended.objects.resolve("HEAD")
    if head is None or not amended.project.config.waive_humans:
        return []
    old = amended.commit_at(head)
    in_head = changes_to_check(old)
    own = [path for path in staged if is_certain or path not in in_head]
    paths = {*waived_paths(old, in_head), *own}
    return [path for path in changes_to_check(amended) if path in paths]
