"""Finds the run that a command means, with or without an id."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from gzhooks.cli.console import Arguments, note
from gzhooks.hints import REOPEN
from gzhooks.project.config import find_project
from gzhooks.runs.lookup import full_id, last_completed
from gzhooks.runs.select import no_own_run, own_run, run_to_review, session_at_run
from gzhooks.runs.session import Session


@contextmanager
def open_run(
    args: Arguments,
    *before_id: str,
    paused: bool = False,
    or_last: bool = False,
    to_review: bool = False,
) -> Iterator[tuple[Session, str]]:
    """Open a session in the worktree of the run that the command means, with its id.

    A hint that asks for an id puts `before_id` between the command and the id. With
    `or_last`, an actor who has no run means the one that they completed last. A
    command `to_review` a run may also mean the branch's, whoever's that is.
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
        obpi_id = run_to_review(session, with_id) if to_review else None
        obpi_id = obpi_id or own_run(session, with_id, paused=paused)
        if obpi_id is None and or_last:
            to_amend = args.command.name == REOPEN
            obpi_id = last_completed(project, session.actor.person, to_amend=to_amend)
        if obpi_id is None:
            raise no_own_run(session, with_id)
        yield session, obpi_id
