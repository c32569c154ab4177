"""What the commands that move a run share: finding it, and saying where it stands."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from gzhooks.cli.console import Parser, answer, note
from gzhooks.hints import Hint
from gzhooks.markers.advice import next_hint
from gzhooks.markers.files import marker_for
from gzhooks.paragraphs import Paragraph, Toned
from gzhooks.pipeline import guidance
from gzhooks.pipeline.events import Started
from gzhooks.pipeline.scope import describe
from gzhooks.pipeline.state import Obpi, Run, position
from gzhooks.project.config import find_project
from gzhooks.project.locate import require_root
from gzhooks.runs.abort import find_handoff
from gzhooks.runs.lookup import full_id, last_completed
from gzhooks.runs.select import no_own_run, own_run, session_at_run
from gzhooks.runs.session import Recorded, Session
from gzhooks.text import one_line

ID_HELP = "the OBPI's id, or a short form such as 0.1.0-01, or its slug"


def words(text: str) -> str:
    """An argparse type for text that must say something."""
    if not text.strip():
        raise argparse.ArgumentTypeError("it cannot be empty")
    return text.strip()


def add_base_option(parser: Parser) -> None:
    parser.add_argument(
        "--base",
        type=words,
        metavar="REF",
        help="where the change starts, in place of the merge base with the trunk",
    )


def add_optional_id(parser: Parser, default: str = "your active run") -> None:
    parser.add_argument(
        "id",
        nargs="?",
        type=words,
        metavar="ID",
        help=f"{ID_HELP}; by default, {default}",
    )


def add_change_option(parser: Parser) -> None:
    parser.add_argument(
        "--change",
        type=words,
        metavar="HASH",
        help="an earlier completed run of the OBPI, by the hash of its change",
    )


def add_timeout_option(parser: Parser, text: str) -> None:
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help=text)


def open_session() -> Session:
    return Session(find_project(), note)


@contextmanager
def open_obpi(typed: str) -> Iterator[tuple[Session, str]]:
    with open_session() as session:
        yield session, full_id(session.project, session.state, typed)


@contextmanager
def open_run(
    typed: str | None, *command: str, paused: bool = False, or_last: bool = False
) -> Iterator[tuple[Session, str]]:
    """The run that an everyday command means, in whichever worktree it lives.

    `command` has the words that an id would follow. With `or_last`, an actor who has
    no run means the one that they completed last.
    """
    with open_session() as session:
        if typed:
            with session_at_run(session, typed) as found:
                yield found
            return
        project = session.project
        with_id = partial(project.program.command, *command)
        obpi_id = own_run(session, with_id, paused=paused)
        if obpi_id is None and or_last:
            to_amend = command == ("reopen",)
            obpi_id = last_completed(project, session.actor.person, to_amend=to_amend)
        if obpi_id is None:
            raise no_own_run(session, with_id)
        yield session, obpi_id


def report(
    session: Session,
    recorded: Recorded,
    as_json: bool,
    lines: Sequence[Paragraph] = (),
    **extra: object,
) -> int:
    """Say where the run stands, after `lines`, and what to type next."""
    obpi, program = recorded.obpi, session.project.program
    stage = _stage(obpi)
    next_command = None
    if stage != "completed":
        next_command = guidance.next_command(obpi, program.in_full)
    data = {
        "obpi_id": obpi.id,
        "stage": stage,
        "event_id": recorded.event_id,
        "appended": [event.event_id for event in recorded.events],
        "marker": marker_for(obpi, program) if obpi.active else None,
        "next_command": next_command,
        **extra,
    }
    standing = f"is at {stage}." if obpi.active else f"is {stage}."
    headline: list[str | Toned] = [Toned(obpi.id, "name"), f" {standing}"]
    if recorded.event_id and not recorded.events:
        headline.append(f" Already recorded as {recorded.event_id}.")
    text: list[Paragraph] = [*lines, headline]
    if obpi.active:
        text += _standing(session, obpi, obpi.active)
    elif next_command:
        text.append(Hint("To start it again:", program.resume(obpi.id)))
    return answer(as_json, data, text)


def _stage(obpi: Obpi) -> str:
    if obpi.run and obpi.run.ending == "aborted":
        return "aborted"
    return position(obpi.run)


def id_to_type(session: Session, obpi_id: str) -> str | None:
    """None if the reader has no other run, here where they are."""
    is_here = session.project.root == require_root()
    own = [obpi.id for obpi in session.own_obpis()]
    return None if is_here and own == [obpi_id] else obpi_id


def _standing(session: Session, obpi: Obpi, run: Run) -> list[Paragraph]:
    program = session.project.program
    lines: list[Paragraph] = [f"Scope: {describe(run.allowed_paths)}"]
    for blocker in run.blockers:
        lines.append(Toned(f"Blocked: {one_line(blocker.reason)}", "warning"))
    action = guidance.human_action(obpi, program)
    if action and not run.awaits_attestation:
        lines.append(f"Needs: {one_line(action)}")
    marker = marker_for(obpi, program)
    assert marker
    typed_id = id_to_type(session, obpi.id)
    return [*lines, next_hint(marker, session.project, typed_id)]


def report_start(session: Session, recorded: Recorded, as_json: bool) -> int:
    run = recorded.obpi.run
    lines, brief, handoff = [], None, None
    if run and run.brief:
        brief = run.brief.path
        lines.append(f"Brief: {brief}")
    if any(isinstance(event, Started) for event in recorded.events):
        handoff = find_handoff(session.project, recorded.obpi.id)
    if handoff:
        lines.append(f"Read the handoff: {handoff}")
    return report(session, recorded, as_json, lines, brief=brief, handoff=handoff)
