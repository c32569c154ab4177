"""Ends a run, with a Markdown handoff for whoever starts it next."""

import os
import re

from gzhooks import disk
from gzhooks.config.layout import Project
from gzhooks.errors import GzError
from gzhooks.pipeline.commands import Abort
from gzhooks.pipeline.events import Blocker
from gzhooks.pipeline.scope import describe
from gzhooks.pipeline.state import Run
from gzhooks.runs.evidence import current_change
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.workspace import open_workspace
from gzhooks.text import inert

# Not `.gzkit/handoffs/`, whose files gzkit checks against a schema of its own.
_HANDOFFS = ".gzkit/pipeline-handoffs"


def abort(session: Session, obpi_id: str, reason: str, *, handoff: bool) -> Recorded:
    project, obpi = session.project, session.current(obpi_id)
    if handoff and obpi.active and not (obpi.sides or obpi.needs_upgrade):
        # This comes before the event, which says that the file exists.
        text = _handoff(session, obpi_id, obpi.active, reason)
        disk.replace(project.path(f"{_HANDOFFS}/{obpi_id}.md"), text.encode())
    return session.record(obpi_id, Abort(reason, handoff))


def find_handoff(project: Project, obpi_id: str) -> str | None:
    path = f"{_HANDOFFS}/{obpi_id}.md"
    return path if os.path.isfile(project.path(path)) else None


def _handoff(session: Session, obpi_id: str, run: Run, reason: str) -> str:
    checks = run.verification.evidence.commands if run.verification else ()
    brief = run.brief.path if run.brief else "no brief"
    sections = {
        f"Why it stopped at {run.stage}": [reason],
        "Blockers": [_blocker(blocker) for blocker in run.blockers],
        "Brief and scope": [brief, describe(run.allowed_paths)],
        "Files changed": _changed_files(session, run),
        "Last checks": [f"exit {check.exit_code}: {check.command}" for check in checks],
        "To start again": [str(session.project.program.enter(obpi_id))],
    }
    text = f"# Handoff for {obpi_id}\n"
    for title, lines in sections.items():
        if lines:
            text += f"\n## {title}\n\n{_fenced(lines)}"
    return text


def _changed_files(session: Session, run: Run) -> list[str]:
    with open_workspace(session) as workspace:
        uncommitted = workspace.work_tree(run).uncommitted
        try:
            return sorted(current_change(workspace, run))
        except GzError as error:
            # A history that is too shallow is no reason to keep a run from ending.
            return [*uncommitted, f"(and any in commits: {error.message})"]


def _blocker(blocker: Blocker) -> str:
    if blocker.action:
        return f"{blocker.reason} (needs: {blocker.action})"
    return blocker.reason


def _fenced(lines: list[str]) -> str:
    """A code block that the text cannot close, so that it stays text."""
    text = inert("\n".join(lines))
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}\n"
