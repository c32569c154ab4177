"""Finds the run that a command means, with or without an id."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from gzhooks.cli.console import Arguments, note
from gzhooks.hints import REOPEN
from gzhooks.project.config import find_project
from gzhooks.runs.lookup import full_id, last_completed
from gzhooks.runs.select import no_own_run, own_run, session_at_run
from gzhooks.runs.session import Session


@contextmanager
def open_run(
    args: Arguments, *before_id: str, paused: bool = False, or_last: bool = False
) -> Iterator[tuple[Session, str]]:
    """Open a session in the worktree of the run that the command means, with its id.

    A hint that asks for an id puts `before_id` between the command and the id. With
    `or_last`, an actor who has no run means the one that they completed last.
    """
    with Session(find_project(), note) as session:
        if args.command.this_worktree_only:
            yield session, full_id(session.project, session.state, args.id)
            return
        if args.id:
            with session_at_run(session, args.id) as found:
                yield found
            return
        project = session.project
        with_id = partial(project.program.command, args.command.name, *before_id)
        obpi_id = own_run(session, with_id, paused=paused)
        if obpi_id is None and or_last:
            to_amend = args.command.name == REOPEN
            obpi_id = last_completed(project, session.actor.person, to_amend=to_amend)
        if obpi_id is None:
            raise no_own_run(session, with_id)
        yield session, obpi_id
