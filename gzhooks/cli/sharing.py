"""How a command tells the reader to commit the files that it wrote."""

import os

from gzhooks.change.steps import Projects
from gzhooks.config.layout import Project
from gzhooks.config.locate import find_root
from gzhooks.git.objects import Commit
from gzhooks.git.repository import Repository
from gzhooks.git.versions import Delta
from gzhooks.hints import Hint, NextCommand
from gzhooks.pipeline.scope import pattern_for
from gzhooks.state.index import read_state
from gzhooks.state.remembered import current_person


def commit_hint(project: Project, names: list[str], subject: str, advice: str) -> str:
    """The advice, and a command line that commits these files and no others.

    Those that are guarded get a run of their own, and git commits the rest.
    """
    guarded = _guarded_files(project, names)
    in_runs = {owner.path(path) for owner in guarded for path in guarded[owner]}
    paths = (os.path.normpath(project.path(name)) for name in names)
    plain = [os.path.relpath(path) for path in paths if path not in in_runs]
    commands = []
    if plain:
        commands.append(NextCommand("git", "add", *plain))
        commands.append(NextCommand("git", "commit", "-m", subject, "--", *plain))
    for owner in guarded:
        commands += _commands_for_a_run(owner, guarded[owner], subject)
    first, *others = commands
    return " && ".join(map(str, [Hint(advice, first), *others]))


def _guarded_files(project: Project, names: list[str]) -> dict[Project, list[str]]:
    """The files that the commit check guards, by their project and from its root.

    That may be a project around this one.
    """
    with Repository(project.root) as repository:
        objects, where = repository.objects, repository.where
        head = objects.resolve("HEAD")
        if head is None:
            return {}
        from_top = (os.path.relpath(project.path(name), where.top) for name in names)
        changes = dict.fromkeys(from_top, Delta(None, None))
        commit = Commit(objects.commit(head).tree, (head,))
        steps = Projects(objects, repository.trials, (head,)).steps_with(
            commit, changes
        )
        return {step.project: list(step.guarded()) for step in steps if step.guarded()}


def _commands_for_a_run(
    project: Project, paths: list[str], title: str
) -> list[NextCommand]:
    """Start a run for these files and finish it, while any other run is paused."""
    program, person = project.program, current_person(project.root)
    markers = (run.marker for run in read_state(project.root).runs)
    at_work = [
        marker.obpi_id
        for marker in markers
        if marker.counts_for(person) and not (marker.blockers or marker.followed)
    ]
    commands = [
        *map(program.pause, at_work),
        program.start(*map(pattern_for, paths), title=title),
        program.done(),
        *map(program.resume, at_work),
    ]
    if find_root(os.path.realpath(".")) != project.root:
        commands.insert(0, NextCommand("cd", project.root))
    return commands
