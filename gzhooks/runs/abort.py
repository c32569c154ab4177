"""Aborts a run, with a Markdown handoff for whoever starts it next."""

import os
import re

from gzhooks import disk
from gzhooks.errors import GzError
from gzhooks.pipeline.commands import Abort
from gzhooks.pipeline.events import Blocker
from gzhooks.pipeline.scope import describe
from gzhooks.pipeline.state import Run
from gzhooks.project.layout import HANDOFFS, Project
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.work import read_work
from gzhooks.text import inert


def abort(session: Session, obpi_id: str, reason: str, *, handoff: bool) -> Recorded:
    project, obpi = session.project, session.current(obpi_id)
    if handoff and obpi.active and not (obpi.sides or obpi.needs_upgrade):
        # This comes before the event, which says that the file exists.
        text = _handoff_text(session, obpi_id, obpi.active, reason)
        disk.replace(project.path(f"{HANDOFFS}{obpi_id}.md"), text.encode())
    return session.record(obpi_id, Abort(reason, handoff))


def find_handoff(project: Project, obpi_id: str) -> str | None:
    """The path of the handoff that an aborted run left, if it left one."""
    path = f"{HANDOFFS}{obpi_id}.md"
    return path if os.path.isfile(project.path(path)) else None


def _handoff_text(session: Session, obpi_id: str, run: Run, reason: str) -> str:
    checks = run.verification.evidence.commands if run.verification else ()
    brief = run.brief.path if run.brief else "no brief"
    sections = {
        f"Why it stopped at {run.stage}": [reason],
        "Blockers": [_blocker(blocker) for blocker in run.blockers],
        "Brief and scope": [brief, describe(run.allowed_paths)],
        "Files changed": _changed_files(session, obpi_id, run),
        "Last checks": [f"exit {check.exit_code}: {check.command}" for check in checks],
        "To start again": [str(session.project.program.enter(obpi_id))],
    }
    text = f"# Handoff for {obpi_id}\n"
    for title, lines in sections.items():
        if lines:
            text += f"\n## {title}\n\n{_fenced(lines)}"
    return text


def _changed_files(session: Session, obpi_id: str, run: Run) -> list[str]:
    work = read_work(session, obpi_id, run)
    try:
        return sorted(work.change)
    except GzError as error:
        # A history that is too shallow is no reason to keep a run from ending.
        return [*work.uncommitted, f"(and any in commits: {error.message})"]


def _blocker(blocker: Blocker) -> str:
    if blocker.action:
        return f"{blocker.reason} (needs: {blocker.action})"
    return blocker.reason


def _fenced(lines: list[str]) -> str:
    """The lines as a Markdown code block, in a fence that none of them can close."""
    text = inert("\n".join(lines))
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}\n"
