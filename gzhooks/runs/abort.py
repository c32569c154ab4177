"""Ends a run, with a Markdown handoff for whoever starts it next."""

import os
import re

from gzhooks import disk
from gzhooks.config.layout import Project
from gzhooks.git.content import changes, evidence_selector, working_blobs
from gzhooks.pipeline.commands import Abort
from gzhooks.pipeline.scope import describe
from gzhooks.pipeline.state import Run
from gzhooks.runs.evidence import base_blobs
from gzhooks.runs.lookup import current
from gzhooks.runs.record import Recorded, Tell, record
from gzhooks.text import inert

# Not `.gzkit/handoffs/`, whose files gzkit checks against a schema of its own.
_HANDOFFS = ".gzkit/pipeline-handoffs"


def abort(
    project: Project, obpi_id: str, reason: str, tell: Tell, *, handoff: bool
) -> Recorded:
    obpi = current(project, obpi_id)
    if handoff and obpi.active and not obpi.sides:
        # Before the event, which says that the file exists.
        text = _handoff(project, obpi_id, obpi.active, reason)
        disk.replace(project.path(f"{_HANDOFFS}/{obpi_id}.md"), text.encode())
    return record(project, obpi_id, Abort(reason, handoff), tell)


def find_handoff(project: Project, obpi_id: str) -> str | None:
    path = f"{_HANDOFFS}/{obpi_id}.md"
    return path if os.path.isfile(project.path(path)) else None


def _handoff(project: Project, obpi_id: str, run: Run, reason: str) -> str:
    selects = evidence_selector(project, run)
    changed = changes(
        base_blobs(project, run, selects, "HEAD"), working_blobs(project.root, selects)
    )
    checks = run.verification.evidence.commands if run.verification else ()
    sections = {
        f"Why it stopped at {run.stage}": [reason],
        "Blockers": [
            f"{each.reason}{f' (needs: {each.action})' if each.action else ''}"
            for each in run.blockers
        ],
        "Brief and scope": [
            run.brief.path if run.brief else "no brief",
            describe(run.allowed_paths),
        ],
        "Files changed": list(changed),
        "Last checks": [f"exit {check.exit_code}: {check.command}" for check in checks],
        "To start again": [f"{project.program} obpi pipeline {obpi_id}"],
    }
    body = "".join(
        f"\n## {title}\n\n{_fenced(lines)}"
        for title, lines in sections.items()
        if lines
    )
    return f"# Handoff for {obpi_id}\n{body}"


def _fenced(lines: list[str]) -> str:
    """A code block that the text cannot close, so that it stays text."""
    text = inert("\n".join(lines))
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}\n"
