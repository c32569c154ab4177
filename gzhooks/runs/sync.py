"""Completes a run once a commit holds the attested content. It never pushes."""

from gzhooks.briefs.reader import find_brief
from gzhooks.config.layout import Project
from gzhooks.errors import GzError
from gzhooks.git.commit import commit_only
from gzhooks.git.content import Selector, unstaged_paths
from gzhooks.git.run import head_commit, path_text
from gzhooks.hints import Hint
from gzhooks.pipeline.commands import Sync
from gzhooks.pipeline.events import Event
from gzhooks.pipeline.scope import compile_scope
from gzhooks.pipeline.state import Run
from gzhooks.runs.evidence import committed_content, evidence_selector, working_content
from gzhooks.runs.session import Recorded, Session
from gzhooks.text import listed, one_line


def sync(session: Session, obpi_id: str, *, commit: bool) -> Recorded:
    """With `commit`, also commit the work, and then the line that completes it."""
    project = session.project
    run = session.current(obpi_id).active
    earlier: list[Event] = []
    if commit:
        ready = session.record(obpi_id, Sync(working_content(project, run)))
        earlier, run = ready.events, ready.obpi.active
        if run:
            _commit_work(session, obpi_id, run)
            _name_what_is_left(session, run)

    head = head_commit(project.root)
    committed = committed_content(project, run, head) if run else None
    command = Sync(working_content(project, run), committed, head)
    completed = session.record(obpi_id, command)
    if commit:
        ledgers = _ledger_files(project, obpi_id)
        _commit(session, obpi_id, lambda path: path in ledgers, f"Complete {obpi_id}")
    return completed.with_earlier(earlier)


def _ledger_files(project: Project, obpi_id: str) -> set[str | None]:
    """Other OBPIs' files in a ledger folder are other work, as is gzkit's ledger."""
    files: set[str | None] = {project.ledger_for(obpi_id), *project.ledgers}
    return files - {project.gzkit_ledger}


def _commit_work(session: Session, obpi_id: str, run: Run) -> None:
    """Commit the attested files, the brief and the ledger."""
    project = session.project
    is_attested = evidence_selector(project, run)
    own_files, subject = _ledger_files(project, obpi_id), obpi_id
    brief = find_brief(project, obpi_id)
    if brief:
        own_files.add(brief.ref.path)
        subject = brief.title
    try:
        _commit(
            session,
            obpi_id,
            lambda path: path in own_files or is_attested(path),
            subject,
        )
    except GzError as error:
        rewritten = working_content(project, run).differs
        if not rewritten:
            raise
        advice = (
            f"A git hook changed attested files: {listed(rewritten)}. "
            "Listing it under `prepare` in the config prevents that.\n"
            "To verify and attest the new content, a human must run:"
        )
        hint = Hint(advice, project.program.done(obpi_id))
        raise GzError(error.code, error.message, hint) from None


def _name_what_is_left(session: Session, run: Run) -> None:
    project, scope = session.project, compile_scope(run.allowed_paths)
    left = unstaged_paths(
        project.root, lambda path: scope.covers(path) and not project.is_ledger(path)
    )
    if left:
        names = listed([path_text(path) for path in left])
        session.tell(f"Not committed, as evidence never covers them: {names}")


def _commit(session: Session, obpi_id: str, selects: Selector, subject: str) -> None:
    project, subject = session.project, one_line(subject)
    hint = Hint("Fix that, then run:", project.program.sync(obpi_id))
    if commit_only(project.root, selects, f"{subject}\n\nOBPI: {obpi_id}", hint):
        session.tell(f"Committed {(head_commit(project.root) or '')[:10]} {subject}")
