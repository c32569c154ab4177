"""What differs when the commit is a human's: the advice, and `waive_humans`."""

from msgspec.structs import replace

from gzhooks.audit.findings import CommitProblem
from gzhooks.audit.staged import staged_problems, unstaged_state
from gzhooks.change.excuses import answerable, excuse
from gzhooks.change.reverts import find_revert
from gzhooks.change.steps import ProjectCommit
from gzhooks.change.waivers import waived_paths
from gzhooks.hints import Hint
from gzhooks.pipeline.events import Actor
from gzhooks.text import listed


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
