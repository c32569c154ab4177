"""Starts, resumes and reopens runs."""

import os

from gzhooks.config.layout import Project
from gzhooks.git.run import project_files
from gzhooks.pipeline.commands import Reopen, Start
from gzhooks.pipeline.scope import misrooted
from gzhooks.pipeline.state import Run
from gzhooks.runs.lookup import current, require_brief, terms_of
from gzhooks.runs.record import Recorded, Tell, record
from gzhooks.state.marker_files import is_idle
from gzhooks.text import one_line


def start(project: Project, obpi_id: str, tell: Tell) -> Recorded:
    obpi = current(project, obpi_id)
    # Resuming needs no brief: the scope is in the events.
    terms = (
        None
        if obpi.unfinished
        else terms_of(project, require_brief(project, obpi_id), obpi.run)
    )
    renew = bool(obpi.run and is_idle(project, obpi.run.updated_at))
    return _with_notices(
        project, obpi.active, record(project, obpi_id, Start(terms, renew), tell), tell
    )


def reopen(project: Project, obpi_id: str, tell: Tell) -> Recorded:
    obpi = current(project, obpi_id)
    terms = terms_of(project, require_brief(project, obpi_id), obpi.run)
    return _with_notices(
        project, obpi.active, record(project, obpi_id, Reopen(terms), tell), tell
    )


def _with_notices(
    project: Project, before: Run | None, outcome: Recorded, tell: Tell
) -> Recorded:
    if not (outcome.events and (run := outcome.obpi.active)):
        return outcome
    if before and before.holder.person not in ("", run.holder.person):
        tell(f"Taken up from {one_line(before.holder.name or before.holder.person)}.")
    if run.brief and not os.path.exists(project.path(run.brief.path)):
        tell(
            f"The brief is missing, and verification needs it. Was it committed? {one_line(run.brief.path)}"
        )
    if not before or before.allowed_paths != run.allowed_paths:
        for pattern, meant in misrooted(run.allowed_paths, project_files(project.root)):
            tell(
                one_line(
                    f"{pattern} matches no file. Patterns start at the root: did you mean {meant}?"
                )
            )
    return outcome
