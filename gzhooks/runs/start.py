"""Starts, resumes and reopens runs."""

import os

from gzhooks.briefs.reader import adr_terms, find_brief
from gzhooks.errors import GzError
from gzhooks.git.run import project_files
from gzhooks.pipeline.commands import BeginVerify, Content, Reopen, Start, Unblock
from gzhooks.pipeline.events import ChangeBase
from gzhooks.pipeline.scope import misrooted
from gzhooks.pipeline.state import Run
from gzhooks.runs.authoring import BriefRequest, write_brief
from gzhooks.runs.lookup import require_brief
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.terms import terms_of
from gzhooks.state.marker_files import is_idle
from gzhooks.text import one_line


def start_new(
    session: Session,
    request: BriefRequest,
    base: ChangeBase | None,
    *,
    at_verify: bool = False,
) -> Recorded:
    """Write a brief and start its run. A refusal leaves no new brief behind.

    A run for work that is done already starts `at_verify`.
    """
    brief, created = write_brief(session.project, session.repository, request)
    obpi = session.current(brief.id)
    try:
        if not at_verify:
            return start(session, brief.id, base)
        if obpi.unfinished:
            return Recorded(obpi, [], None)
        terms = terms_of(session, brief, obpi.run, base)
        return session.record(brief.id, BeginVerify(terms, Content("")))
    except GzError:
        if created:
            os.unlink(session.project.path(brief.ref.path))
        raise


def start(session: Session, obpi_id: str, base: ChangeBase | None = None) -> Recorded:
    project, obpi = session.project, session.current(obpi_id)
    if base and obpi.active and base != obpi.active.change_base:
        return reopen(session, obpi_id, base)
    # Resuming needs no brief, since the scope is in the events.
    terms = None
    if not obpi.unfinished:
        terms = terms_of(session, require_brief(project, obpi_id), obpi.run, base)
    renew = obpi.run is not None and is_idle(project, obpi.run.updated_at)
    recorded = session.record(obpi_id, Start(terms, renew))
    _remark_on(session, obpi.active, recorded)
    session.drop_leftovers()
    return recorded


def reopen(
    session: Session,
    obpi_id: str,
    base: ChangeBase | None = None,
    *,
    take_up: bool = True,
) -> Recorded:
    project, obpi = session.project, session.current(obpi_id)
    terms = terms_of(session, require_brief(project, obpi_id), obpi.run, base)
    recorded = session.record(obpi_id, Reopen(terms, take_up))
    _remark_on(session, obpi.active, recorded)
    return recorded


def resume(session: Session, obpi_id: str) -> Recorded:
    """Take the run up and clear its blockers, or start it if none is active."""
    before = session.current(obpi_id).active
    if before is None or not before.blockers:
        return start(session, obpi_id)
    recorded = session.record(obpi_id, Unblock(take_up=True))
    _remark_on(session, before, recorded)
    return recorded


def _remark_on(session: Session, before: Run | None, recorded: Recorded) -> None:
    """Tell the user of what may surprise them later."""
    project, run = session.project, recorded.obpi.active
    if run is None or not recorded.events:
        return
    if before and before.holder.person not in ("", run.holder.person):
        holder = before.holder.name or before.holder.person
        session.tell(f"Taken up from {one_line(holder)}.")
    if run.brief and not os.path.exists(project.path(run.brief.path)):
        session.tell(
            "The brief is missing, and verification needs it. "
            f"Was it committed? {one_line(run.brief.path)}"
        )
    if before is None and run.mode == "normal" and _asks_for_exception(session, run):
        session.tell(
            f"{one_line(str(run.start.parent_adr))} is not in exception mode on the "
            "trunk, so a human attests this run."
        )
    if before and before.allowed_paths == run.allowed_paths:
        return
    for pattern, meant in misrooted(run.allowed_paths, project_files(project.root)):
        session.tell(
            f"{one_line(pattern)} matches no file. "
            f"Patterns start at the root: did you mean {one_line(meant)}?"
        )


def _asks_for_exception(session: Session, run: Run) -> bool:
    """Whether the run's ADR is in exception mode in the work tree."""
    brief = find_brief(session.project, run.start.id) if run.start.parent_adr else None
    return brief is not None and adr_terms(session.project, brief)[1] == "exception"
