"""Says of each line of a file what vouches for it.

git names each line's commit. If that commit is a step by itself, the line belongs to
its runs, or to its exception.

For any other line, git is asked again with a graft for each longer step, which makes
that step one commit. git then gives it just the lines that its review showed. A revert
gets the commit that it goes back to as a second parent, so its lines are followed to
where they came from.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Literal, NamedTuple

from gzhooks.blame.lineage import longest_steps
from gzhooks.blame.past import Past
from gzhooks.blame.runs import BlamedRun, describe_runs
from gzhooks.blame.steps import FileStep, step_of_commit, undone_to
from gzhooks.change.exceptions import CommitException
from gzhooks.change.runs import RunInTree
from gzhooks.git.blame import GitLine, start_blame
from gzhooks.git.objects import open_objects
from gzhooks.git.patches import Trials
from gzhooks.git.worktrees import Location

LineStatus = Literal["attested", "excepted", "unattested", "before-setup"]


class Vouched(NamedTuple):
    """What vouches for a line."""

    status: LineStatus
    runs: tuple[RunInTree, ...] = ()
    exception: CommitException | None = None

    @property
    def ids(self) -> list[str]:
        return list(dict.fromkeys(run.obpi_id for run in self.runs))


_UNATTESTED, _BEFORE_SET_UP = Vouched("unattested"), Vouched("before-setup")


class Blame(NamedTuple):
    lines: list[tuple[GitLine, Vouched]]
    # By id, in the order of their first lines.
    runs: dict[str, BlamedRun]
    # Whether a change to the file needs a run.
    is_guarded: bool


def blame(where: Location, path: str, ranges: list[str]) -> Blame:
    """Who approved each line of the project's file, or those in git's `-L` ranges."""
    with (
        start_blame(where.top, where.folder + path, ranges, {}) as wait_for_lines,
        open_objects(where.top, hash_name=where.hash_name) as objects,
        closing(Trials(objects, where.store)) as trials,
    ):
        head = objects.resolve("HEAD")
        if head is None:
            return Blame([(line, _UNATTESTED) for line in wait_for_lines()], {}, True)
        past = Past(objects, trials, head, where.folder)
        found = _by_their_commits(past, wait_for_lines())
        if any(map(_may_have_longer_step, found, found.values())):
            found = _with_longer_steps(past, path, ranges, found)
        runs = describe_runs(
            past, [run for each in found.values() for run in each.runs]
        )
        tip = past.commit(head)
        return Blame(list(found.items()), runs, tip.is_guarded(path, tip.after.project))


def _by_their_commits(past: Past, lines: list[GitLine]) -> dict[GitLine, Vouched]:
    """What vouches for each line, going by its commit alone."""
    paths: dict[str, set[str]] = defaultdict(set)
    for line in lines:
        if line.commit:
            paths[line.commit].add(line.path)
    old = {*filter(past.is_before_set_up, paths)}
    by_step: dict[tuple[str | None, str], Vouched] = {}
    for commit in past.read_each(paths.keys() - old):
        for path in _in_project(past, paths[commit]):
            step = step_of_commit(past, commit, path)
            if step:
                by_step[commit, past.folder + path] = _by_step(step)

    def vouched(line: GitLine) -> Vouched:
        is_old = line.commit and (line.commit in old or line.commit == past.set_up)
        otherwise = _BEFORE_SET_UP if is_old else _UNATTESTED
        return by_step.get((line.commit, line.path), otherwise)

    return {line: vouched(line) for line in lines}


def _in_project(past: Past, from_top: Iterable[str]) -> set[str]:
    """Those of the paths that are the project's, from its root."""
    inside = (path for path in from_top if path.startswith(past.folder))
    return {path.removeprefix(past.folder) for path in inside}


def _by_step(step: FileStep) -> Vouched:
    if step.exception:
        return Vouched("excepted", step.runs, step.exception)
    for run in step.runs:
        if run.is_self_closed:
            return Vouched("excepted", step.runs, run.as_self_closed())
    return Vouched("attested", step.runs)


def _may_have_longer_step(line: GitLine, vouched: Vouched) -> bool:
    if vouched.exception:
        return vouched.exception.kind == "revert"
    return vouched.status == "unattested" and line.commit is not None


def _with_longer_steps(
    past: Past, path: str, ranges: list[str], found: dict[GitLine, Vouched]
) -> dict[GitLine, Vouched]:
    """The same lines, with what vouches for those that their commits do not explain."""
    in_head = {path}
    if not past.version(past.tip, path):
        # Its rename is not committed yet.
        in_head = _in_project(past, (line.path for line in found))
    steps = longest_steps(past, in_head)
    top, grafts = past.objects.folder, dict(_grafts(past, steps.values()))
    with start_blame(top, past.folder + path, ranges, grafts) as wait_for_lines:
        grafted = _by_their_commits(past, wait_for_lines())

    # With its text as part of the key, a line that has just been edited matches none.
    origins = {}
    for line, vouched in grafted.items():
        step = steps.get(line.commit or "")
        is_its_step = step and past.folder + step.path == line.path
        origins[line.number, line.text] = (
            _by_step(step) if step and is_its_step else vouched
        )

    def combined(line: GitLine, own: Vouched) -> Vouched:
        origin = origins.get((line.number, line.text), _UNATTESTED)
        if not _may_have_longer_step(line, own):
            return own
        # A revert is an exception, but not for a line that nothing ever vouched for.
        is_restored = own.exception and origin.status != "unattested"
        return own._replace(runs=origin.runs) if is_restored else origin

    return {line: combined(line, own) for line, own in found.items()}


def _grafts(past: Past, steps: Iterable[FileStep]) -> Iterator[tuple[str, list[str]]]:
    for step in steps:
        if step.start is not None:
            yield step.end, [step.start] if step.start else []
        elif earlier := undone_to(past, step):
            yield step.end, [*past.commit(step.end).parents, earlier]
