"""How a command tells the reader to commit the files that it wrote."""

import os

from gzhooks.change.commits import Projects
from gzhooks.git.objects import Commit
from gzhooks.git.repository import Repository
from gzhooks.git.versions import Delta
from gzhooks.hints import NextCommand
from gzhooks.markers.index import on_top
from gzhooks.markers.read import current_person, read_state
from gzhooks.pipeline.scope import pattern_for
from gzhooks.project import find_root
from gzhooks.project.config import load_project
from gzhooks.project.layout import Project


def commit_hint(project: Project, names: list[str], subject: str, advice: str) -> str:
    """Return the advice, and a command line that commits these files and no others.

    Guarded ones get a run of their own. If there are others too, git commits them all
    before the review, since a config and the hooks that it goes with cannot be parted.
    """
    guarded = _guarded_files(project, names)
    starts, finishes = [], []
    paths = [project.path(name) for name in names]
    for owner, own_paths in guarded.items():
        start, finish = _commands_for_a_run(owner, own_paths, subject)
        starts.append(start)
        finishes.append(finish)
        paths += _ledger_paths(owner)
    commit = []
    if len(names) > sum(map(len, guarded.values())):
        typed = list(dict.fromkeys(map(os.path.relpath, paths)))
        commit.append(str(NextCommand("git", "add", *typed)))
        commit.append(str(NextCommand("git", "commit", "-m", subject, "--", *typed)))
    return f"{advice}\n  {' && '.join([*starts, *commit, *finishes])}"


def _ledger_paths(project: Project) -> list[str]:
    """Return the ledger's paths that will hold our events once a run has started."""
    earlier = (name for name in project.ledgers if name not in project.closed_ledgers)
    present = filter(os.path.exists, map(project.path, earlier))
    return [*present, project.path(project.config.ledger)]


def _guarded_files(project: Project, names: list[str]) -> dict[Project, list[str]]:
    """Group the guarded files by their project, which may be one around this one.

    Each path is from the root of its project.
    """
    with Repository(project.root) as repository:
        objects, where = repository.objects, repository.where
        head = objects.resolve("HEAD")
        if head is None:
            return {}
        from_top = (os.path.relpath(project.path(name), where.top) for name in names)
        changes = dict.fromkeys(from_top, Delta(None, None))
        commit = Commit(objects.commit(head).tree, (head,))
        parts = Projects(objects, repository.trials, (head,)).split(commit, changes)
    guarded = {part.project.root: list(part.guarded()) for part in parts}
    return {load_project(root): paths for root, paths in guarded.items() if paths}


def _commands_for_a_run(
    project: Project, paths: list[str], title: str
) -> tuple[str, str]:
    """Return the commands that start and finish a run for the files, pausing others."""
    program, person = project.program, current_person(project.root)
    own = on_top(read_state(project.root).markers_of(person))
    at_work = [each.obpi_id for each in own if not (each.blockers or each.followed)]
    start = program.start(*map(pattern_for, paths), title=title)
    return (
        _typed_in(project, [*map(program.pause, at_work), start]),
        _typed_in(project, [program.done(), *map(program.resume, at_work)]),
    )


def _typed_in(project: Project, commands: list[NextCommand]) -> str:
    """Join the commands, so that they run in the project wherever the reader is."""
    line = " && ".join(map(str, commands))
    if find_root(os.path.realpath(".")) == project.root:
        return line
    return f"({NextCommand('cd', project.root)} && {line})"
