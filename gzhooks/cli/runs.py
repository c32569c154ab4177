"""What the commands that move a run share: finding it, and saying where it stands."""

import argparse
from collections.abc import Sequence

from gzhooks.cli.console import Parser, answer, note
from gzhooks.config.layout import Project
from gzhooks.config.load import find_project
from gzhooks.hints import Hint, Program
from gzhooks.pipeline import guidance
from gzhooks.pipeline.events import Started
from gzhooks.pipeline.scope import describe
from gzhooks.pipeline.state import Obpi, Run
from gzhooks.pipeline.transitions import position
from gzhooks.runs.abort import find_handoff
from gzhooks.runs.lookup import full_id
from gzhooks.runs.session import Recorded, Session
from gzhooks.state.markers import marker_for
from gzhooks.text import one_line

ID_HELP = "the OBPI's id, or a short form such as 0.1.0-01"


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


def open_session() -> Session:
    return Session(find_project(), note)


def open_obpi(typed: str) -> tuple[Session, str]:
    session = open_session()
    return session, full_id(session.project, session.state, typed)


def report(
    project: Project,
    recorded: Recorded,
    as_json: bool,
    lines: Sequence[str] = (),
    **extra: object,
) -> int:
    """Say where the run stands, after `lines`, and what to type next."""
    obpi, program = recorded.obpi, project.program
    stage = _stage(obpi)
    next_command = None
    if stage != "completed":
        next_command = guidance.next_command(obpi, program)
    data = {
        "obpi_id": obpi.id,
        "stage": stage,
        "event_id": recorded.event_id,
        "appended": [event.event_id for event in recorded.events],
        "marker": marker_for(obpi, program) if obpi.active else None,
        "next_command": next_command,
        **extra,
    }
    headline = f"{obpi.id} is at {stage}." if obpi.active else f"{obpi.id} is {stage}."
    if recorded.event_id and not recorded.events:
        headline += f" Already recorded as {recorded.event_id}."
    text = [*lines, headline]
    if obpi.active:
        text += _standing(obpi, obpi.active, program)
    elif next_command:
        text.append(str(Hint("To start it again:", next_command)))
    return answer(as_json, data, "\n".join(text))


def _stage(obpi: Obpi) -> str:
    if obpi.run and obpi.run.ending == "aborted":
        return "aborted"
    return position(obpi.run)


def _standing(obpi: Obpi, run: Run, program: Program) -> list[str]:
    lines = [f"Scope: {describe(run.allowed_paths)}"]
    lines += [f"Blocked: {one_line(blocker.reason)}" for blocker in run.blockers]
    if run.awaits_attestation and not obpi.sides:
        advice = "A human must review and attest it, in their own terminal:"
        return [*lines, str(Hint(advice, program.done(obpi.id)))]
    action = guidance.human_action(obpi, program)
    if action:
        lines.append(f"Needs: {one_line(action)}")
    advice = "Next:"
    if run.stage == "implement" and not run.blockers:
        advice = "When the work is ready:"
    return [*lines, str(Hint(advice, guidance.next_command(obpi, program)))]


def report_start(project: Project, recorded: Recorded, as_json: bool) -> int:
    run = recorded.obpi.run
    lines, brief, handoff = [], None, None
    if run and run.brief:
        brief = run.brief.path
        lines.append(f"Brief: {brief}")
    if any(isinstance(event, Started) for event in recorded.events):
        handoff = find_handoff(project, recorded.obpi.id)
    if handoff:
        lines.append(f"Read the handoff: {handoff}")
    return report(project, recorded, as_json, lines, brief=brief, handoff=handoff)
