"""Cuts a file's history into the steps that runs or exceptions vouch for.

A *step* leads from one committed version of a file to a later one, along the audit's
links (see change/chain.py). The lines in which the two differ are those that its runs'
reviews showed. Each step comes from the audit's chains for the smallest range that
holds it, so an unattested commit spoils no step before or after it.

Most steps are one commit, which completes its own runs. `step_of_commit` finds those,
and reads nothing else. `steps_of_path` also finds the longer ones, such as work in
progress that a later commit attests.
"""

from collections.abc import Iterator
from typing import NamedTuple

from gzhooks.blame.ends import find_ends
from gzhooks.blame.past import Past, Walk
from gzhooks.change.chain import ChainLink
from gzhooks.change.exceptions import CommitException, find_revert
from gzhooks.change.runs import RunInTree
from gzhooks.git.versions import Delta, Version

# How many of a file's changes back an attested edit may start.
_MOST_CHANGES = 200


class FileStep(NamedTuple):
    path: str
    # The commit that gives the file its new version.
    end: str
    # The commit whose version it starts from. None if it is just the commit `end`.
    start: str | None
    runs: tuple[RunInTree, ...] = ()
    exception: CommitException | None = None
    # The file's path at the start, if the step renames it.
    old_path: str | None = None
    # Its review showed each line as new, even if git finds some in another file.
    is_new_file: bool = False


def step_of_commit(past: Past, commit: str, path: str) -> FileStep | None:
    """The commit as a step, if its own runs or exception cover its whole change."""
    step, parents = _alone(past, commit, path), past.commit(commit).parents
    return _as_reviewed(past, step, parents[0], commit) if step and parents else step


def steps_of_path(past: Past, path: str) -> list[FileStep]:
    """All the path's steps. Several may end at one commit."""
    single = (step_of_commit(past, commit, path) for commit in past.changes(path))
    steps = list(filter(None, single))
    # A revert can bring back lines whose runs the ledger lacked for a while.
    undone = (undone_to(past, step) for step in steps)
    ends = find_ends(past, path, [past.tip, *filter(None, undone)])
    for end in ends:
        for run in past.completed_in(end):
            if _vouches_for_all_of(run, path) and not _is_unseen_brief(past, run, path):
                steps += _commits_of(past, run, end, path)
        for step in _completed_by(past, end, path, ends):
            steps += filter(None, [_as_reviewed(past, step, str(step.start), end)])
    vouched_for = {step.end for step in steps}
    return [*steps, *_putting_back(past, path, ends, vouched_for)]


def undone_to(past: Past, step: FileStep) -> str | None:
    """If the step is a revert, the commit whose lines it brings back."""
    if step.exception is None or step.exception.kind != "revert":
        return None
    revert = find_revert(past.commit(step.end))
    return revert.mainline if revert else None


def _alone(past: Past, oid: str, path: str) -> FileStep | None:
    commit, walk = past.commit(oid), past.walk(oid)
    if path not in commit.changes:
        return None
    version, roots = commit.changes[path], commit.versions_before(path)
    _, links = walk.chains(path, roots, version).last_step(version)
    step = _along(walk, links, FileStep(path, oid, None))
    is_unseen_brief = any(_is_unseen_brief(past, run, path) for run in step.runs)
    return step if links and not is_unseen_brief else None


def _is_unseen_brief(past: Past, run: RunInTree, path: str) -> bool:
    """Whether the path is the run's brief, and unguarded, so that no review has it."""
    return path == run.brief and not past.commit(str(run.commit)).is_guarded(path)


def _along(walk: Walk, links: list[ChainLink], step: FileStep) -> FileStep:
    """The step, with the runs or the exception that these links come from."""
    completed = {(run.obpi_id, run.completion): run for run in walk.timeline.completed}
    for link in links:
        if link.source == "exception":
            step = step._replace(exception=walk.exceptions[link.position])
        else:
            run = completed[link.name, link.completion]
            step = step._replace(runs=(*step.runs, run))
    return step


# Steps of several commits


def _completed_by(past: Past, end: str, path: str, ends: list[str]) -> list[FileStep]:
    """The steps along the edits of the runs that `end` completes."""
    for start in _likely_starts(past, end, path, ends):
        commits = past.ancestry.between(start, end, [*past.changes(path), *ends])
        steps = list(_steps_from(past, start, commits, path))
        if steps:
            return steps
    return []


def _likely_starts(past: Past, end: str, path: str, ends: list[str]) -> Iterator[str]:
    """The commits from which one of `end`'s edits could lead, nearest first."""
    links = past.walk(end).timeline.links[path]
    edits = [link for link in links if link.source == "edit" and not link.from_anywhere]
    if not edits:
        return
    patches = {patch for link in edits for patch in link.patches}
    recorded = {link.before for link in edits}
    # git may have joined a branch's edits to the trunk's, from where the first began.
    for other in reversed(ends[: ends.index(end)]):
        for link in reversed(past.walk(other).timeline.links[path]):
            if link.after in recorded:
                recorded.add(link.before)

    last = past.version(end, path)
    earlier = [oid for oid in past.differing(path) if past.ancestry.reaches(end, oid)]
    for commit in reversed(earlier[-_MOST_CHANGES:]):
        for parent in past.ancestry.parents[commit]:
            before = past.version(parent, path)
            deltas = [Delta(before, last), Delta(before, past.version(commit, path))]
            if before in recorded or patches & {*past.trials.patch_hashes(deltas)}:
                yield parent


def _steps_from(
    past: Past, start: str, commits: list[str], path: str
) -> Iterator[FileStep]:
    """The steps in this range along the edits that its last commit completes."""
    walk, last = past.walk(*commits), commits[-1]
    root = past.version(start, path)
    chains = walk.chains(path, [root], past.version(last, path))
    # By version, the latest commit so far that has it.
    holders = {root: start}
    for change in walk.timeline.changes[path]:
        before, links = chains.last_step(change.after)
        is_ours = any(commits[link.position] == last for link in links)
        if is_ours and before in holders:
            end = str(change.commit)
            # After a merge, it may be only the last commit that has the start too.
            if not past.ancestry.reaches(end, holders[before]):
                end = last
            if past.version(end, path) == change.after:
                yield _along(walk, links, FileStep(path, end, holders[before]))
        holders[change.after] = str(change.commit)


def _vouches_for_all_of(run: RunInTree, path: str) -> bool:
    """Whether the run has no edit to the path, but can vouch for its whole content."""
    has_edits = run.attested and run.attested.change and not run.state.followed
    return path == run.brief if has_edits else run.covers(path)


def _commits_of(past: Past, run: RunInTree, end: str, path: str) -> list[FileStep]:
    """A step for each commit made during a run that vouches for the whole file."""

    def is_its_work(commit: str) -> bool:
        is_active = run.obpi_id in past.commit(commit).after.folded.state.unfinished
        ids = (each.obpi_id for each in past.completed_in(commit))
        return is_active or run.obpi_id in ids

    earlier = (oid for oid in past.changes(path) if past.ancestry.reaches(end, oid))
    commits = list(filter(is_its_work, earlier))
    walk, tip = past.walk(*dict.fromkeys([*commits, end])), past.version(end, path)
    _, links = walk.chains(path, [], tip).last_step(tip)
    if not any(link.name == run.obpi_id for link in links):
        return []
    return [FileStep(path, commit, None, (run,)) for commit in commits]


def _putting_back(
    past: Past, path: str, ends: list[str], vouched_for: set[str]
) -> Iterator[FileStep]:
    """A step with no lines for each commit that only undoes unattested work."""
    changes = past.changes(path)
    # By version, the last commit that had it.
    holders: dict[Version, str] = {}
    for commit in changes:
        version = past.version(commit, path)
        start = holders.get(version)
        if start and past.ancestry.reaches(commit, start):
            undone = past.ancestry.between(start, commit, [*changes, *ends])
            chains = past.walk(*undone).chains(path, [version], version)
            if chains.tip_is_valid and vouched_for.isdisjoint(undone):
                yield FileStep(path, commit, start)
        for parent in past.ancestry.parents[commit]:
            holders[past.version(parent, path)] = parent


# Renames


def _as_reviewed(past: Past, step: FileStep, start: str, end: str) -> FileStep | None:
    """The step, marked as a new file or as a rename if its review showed it as one.

    It goes from `start`, and `end` completes it. None for a rename in which nothing
    vouches for the removal of the old path.
    """
    if past.version(start, step.path):
        return step
    old_path = _old_path(past, step.path, start, end)
    if old_path is None:
        return step._replace(is_new_file=step.exception is None)

    def had_the_file(run: RunInTree) -> bool:
        """Whether the run edits the old path, or one that came and went in a squash."""
        return old_path in run.edits or not all(
            past.version(start, path) or past.version(end, path) for path in run.edits
        )

    earlier = filter(had_the_file, past.completed_in(end))
    runs = {run.completion: run for run in (*earlier, *step.runs)}
    step = step._replace(runs=tuple(runs.values()))
    if past.version(end, old_path):
        # A squash has put another file at the old path, so git sees no rename.
        return step._replace(is_new_file=True)
    if step.start:
        old = next(iter(_completed_by(past, end, old_path, [end])), None)
    else:
        old = _alone(past, end, old_path)
    if old is None:
        return None
    starts_earlier = old.start and past.ancestry.reaches(start, old.start)
    return step._replace(
        start=old.start if starts_earlier else step.start,
        exception=step.exception or old.exception,
        old_path=old_path,
    )


def _old_path(past: Past, path: str, start: str, end: str) -> str | None:
    """The file that `end`'s runs delete, and that git takes the new path to be."""
    edits = [edit for run in past.completed_in(end) for edit in run.edits.values()]
    deleted = {edit.path for edit in edits if edit.before and not edit.after}
    if not deleted:
        return None
    # Only the versions that commits hold are sure to be in every clone.
    changes = {old: Delta(past.version(start, old), None) for old in sorted(deleted)}
    # Of several new files that are like an old one, only the closest is its rename.
    for new in sorted({edit.path for edit in edits if not edit.before} - deleted):
        changes[new] = Delta(None, past.version(end, new))
    return past.trials.renames(changes).get(path)
