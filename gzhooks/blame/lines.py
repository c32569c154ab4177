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

from gzhooks.audit.signatures import attestors_of
from gzhooks.blame.lineage import steps_of_file
from gzhooks.blame.past import Past
from gzhooks.blame.runs import BlamedRun, describe_run
from gzhooks.blame.steps import FileStep, step_of_commit, undone_to
from gzhooks.change.exceptions import CommitException
from gzhooks.git.blame import GitLine, start_blame
from gzhooks.git.objects import open_objects
from gzhooks.git.patches import Trials
from gzhooks.git.worktrees import Location

LineStatus = Literal["attested", "excepted", "unattested", "before-setup"]


class Vouched(NamedTuple):
    """What vouches for a line."""

    status: LineStatus
    runs: tuple[BlamedRun, ...] = ()
    exception: CommitException | None = None

    @property
    def ids(self) -> list[str]:
        return list(dict.fromkeys(run.obpi_id for run in self.runs))

    @property
    def attestors(self) -> list[str]:
        return attestors_of(each for run in self.runs for each in run.attestations)


_UNATTESTED, _BEFORE_SET_UP = Vouched("unattested"), Vouched("before-setup")


class Blame(NamedTuple):
    lines: list[tuple[GitLine, Vouched]]
    # By id, what text for people calls each run.
    names: dict[str, str]
    # Whether a change to the file needs a run.
    is_guarded: bool

    @property
    def runs(self) -> list[BlamedRun]:
        """Each run once, in the order of their first lines."""
        return list(dict.fromkeys(run for _, each in self.lines for run in each.runs))


def blame(where: Location, path: str, ranges: list[str], active: list[str]) -> Blame:
    """Who approved each line of the project's file, or those in git's `-L` ranges.

    No run is called by a slug that one of the `active` OBPIs has.
    """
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
        ids = {obpi_id for vouched in found.values() for obpi_id in vouched.ids}
        tip = past.commit(head)
        return Blame(
            lines=list(found.items()),
            names=tip.after.names_of({*active, *ids}),
            is_guarded=tip.is_guarded(path, tip.after.project),
        )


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
                by_step[commit, past.folder + path] = _by_step(past, step)

    def vouched(line: GitLine) -> Vouched:
        is_old = line.commit and (line.commit in old or line.commit == past.set_up)
        otherwise = _BEFORE_SET_UP if is_old else _UNATTESTED
        return by_step.get((line.commit, line.path), otherwise)

    return {line: vouched(line) for line in lines}


def _in_project(past: Past, from_top: Iterable[str]) -> set[str]:
    """Those of the paths that are the project's, from its root."""
    inside = (path for path in from_top if path.startswith(past.folder))
    return {path.removeprefix(past.folder) for path in inside}


def _by_step(past: Past, step: FileStep) -> Vouched:
    self_closed = (run.as_self_closed() for run in step.runs if run.is_self_closed)
    exception = step.exception or next(self_closed, None)
    runs = tuple(describe_run(past, run) for run in step.runs)
    return Vouched("excepted" if exception else "attested", runs, exception)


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
    waiting = {line for line in found if _may_have_longer_step(line, found[line])}
    found = dict(found)
    for steps in _rounds(past, steps_of_file(past, in_head)):
        origins = _origins(past, path, ranges, steps)
        for line in waiting.copy():
            # With its text as a key too, a line that has just been edited matches none.
            origin = origins.get((line.number, line.text), _UNATTESTED)
            if origin.status == "unattested":
                continue
            if found[line].exception:
                origin = found[line]._replace(runs=origin.runs)
            found[line] = origin
            waiting.remove(line)
        if not waiting:
            break
    # A revert is no exception for a line that nothing ever vouched for.
    return found | dict.fromkeys(waiting, _UNATTESTED)


def _rounds(past: Past, steps: list[FileStep]) -> Iterator[list[FileStep]]:
    """Sets of steps that can be grafted together, until each has been in one.

    A graft hides the commits that it spans, so steps that overlap take turns. The one
    that ends first comes first.
    """
    positions, reaches = past.ancestry.positions, past.ancestry.reaches

    def spans(step: FileStep, other: FileStep) -> bool:
        if step.start and not step.is_new_file and reaches(step.start, other.end):
            return False
        is_long = step.start or step.is_new_file
        return reaches(step.end, other.end) if is_long else step.end == other.end

    def order(step: FileStep) -> tuple[int, int]:
        # Only the set-up's parents are outside the range.
        return positions[step.end], -positions.get(step.start or step.end, -1)

    steps = sorted(steps, key=order)
    unused = list(steps)
    while unused:
        chosen: list[FileStep] = []
        for step in dict.fromkeys([*unused, *steps]):
            if not any(spans(step, each) or spans(each, step) for each in chosen):
                chosen.append(step)
        unused = [step for step in unused if step not in chosen]
        yield chosen


def _parents_for(past: Past, step: FileStep) -> list[str] | None:
    """The parents that git is to give the step's last commit. None for its own."""
    if step.is_new_file:
        return []
    if step.start:
        return [step.start]
    earlier = undone_to(past, step)
    return [*past.commit(step.end).parents, earlier] if earlier else None


def _origins(
    past: Past, path: str, ranges: list[str], steps: list[FileStep]
) -> dict[tuple[int, str], Vouched]:
    """What vouches for each line, by its number and text, with these steps grafted."""
    parents = {step.end: _parents_for(past, step) for step in steps}
    grafts = {end: given for end, given in parents.items() if given is not None}
    from_top = past.folder + path
    with start_blame(past.objects.folder, from_top, ranges, grafts) as wait_for_lines:
        by_commit = _by_their_commits(past, wait_for_lines())
    with_lines = {(line.commit, line.path) for line in by_commit}
    by_step: dict[tuple[str | None, str], Vouched] = {}
    for step in steps:
        place = step.end, past.folder + step.path
        if place in with_lines:
            by_step[place] = _by_step(past, step)
    return {
        (line.number, line.text): by_step.get((line.commit, line.path), vouched)
        for line, vouched in by_commit.items()
    }
