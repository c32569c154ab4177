"""Ends a run, with a Markdown handoff for whoever starts it next."""

import os
import re

from gzhooks import disk
from gzhooks.config.layout import Project
from gzhooks.git.content import changes, working_blobs
from gzhooks.pipeline.commands import Abort
from gzhooks.pipeline.events import Blocker
from gzhooks.pipeline.scope import describe
from gzhooks.pipeline.state import Run
from gzhooks.runs.evidence import base_blobs, evidence_selector
from gzhooks.runs.session import Recorded, Session
from gzhooks.text import inert

# Not `.gzkit/handoffs/`, whose files gzkit checks against a schema of its own.
_HANDOFFS = ".gzkit/pipeline-handoffs"


def abort(session: Session, obpi_id: str, reason: str, *, handoff: bool) -> Recorded:
    project, obpi = session.project, session.current(obpi_id)
    if handoff and obpi.active and not (obpi.sides or obpi.needs_upgrade):
        # This comes before the event, which says that the file exists.
        text = _handoff(project, obpi_id, obpi.active, reason)
        disk.replace(project.path(f"{_HANDOFFS}/{obpi_id}.md"), text.encode())
    return session.record(obpi_id, Abort(reason, handoff))


def find_handoff(project: Project, obpi_id: str) -> str | None:
    path = f"{_HANDOFFS}/{obpi_id}.md"
    return path if os.path.isfile(project.path(path)) else None


def _handoff(project: Project, obpi_id: str, run: Run, reason: str) -> str:
    selects = evidence_selector(project, run)
    base = base_blobs(project, run, selects, "HEAD")
    changed = changes(base, working_blobs(project.root, selects))
    checks = run.verification.evidence.commands if run.verification else ()
    brief = run.brief.path if run.brief else "no brief"
    sections = {
        f"Why it stopped at {run.stage}": [reason],
        "Blockers": [_blocker(blocker) for blocker in run.blockers],
        "Brief and scope": [brief, describe(run.allowed_paths)],
        "Files changed": list(changed),
        "Last checks": [f"exit {check.exit_code}: {check.command}" for check in checks],
        "To start again": [str(project.program.enter(obpi_id))],
    }
    text = f"# Handoff for {obpi_id}\n"
    for title, lines in sections.items():
        if lines:
            text += f"\n## {title}\n\n{_fenced(lines)}"
    return text


def _blocker(blocker: Blocker) -> str:
    if blocker.action:
        return f"{blocker.reason} (needs: {blocker.action})"
    return blocker.reason


def _fenced(lines: list[str]) -> str:
    """A code block that the text cannot close, so that it stays text."""
    text = inert("\n".join(lines))
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}\n"
