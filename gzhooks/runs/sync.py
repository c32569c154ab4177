"""Completes a run once a commit holds the attested content. It never pushes."""

import os

from gzhooks.briefs.reader import find_brief
from gzhooks.config.layout import Project, is_evidence_file
from gzhooks.errors import GzError
from gzhooks.git.commit import NewCommit
from gzhooks.git.versions import Version
from gzhooks.git.worktree import WorkTree
from gzhooks.hints import Hint
from gzhooks.ledger.evidence import files_cited_by
from gzhooks.pipeline.commands import Sync
from gzhooks.pipeline.events import Event
from gzhooks.pipeline.scope import compile_scope
from gzhooks.pipeline.state import Run
from gzhooks.runs.evidence import other_files, working_content
from gzhooks.runs.session import Recorded
from gzhooks.runs.workspace import Workspace
from gzhooks.text import listed, one_line


def sync(workspace: Workspace, obpi_id: str, *, commit: bool) -> Recorded:
    """With `commit`, also commit the work, and then the line that completes it."""
    session = workspace.session
    run = session.current(obpi_id).active
    earlier: list[Event] = []
    if commit and run:
        ready = session.record(obpi_id, Sync(working_content(workspace, run)))
        earlier, run = ready.events, ready.obpi.active
    if commit and run:
        _commit_work(workspace, obpi_id, run)
        _name_what_is_left(workspace, run)

    command = Sync(working_content(workspace, run))
    if run:
        work = workspace.work_tree(run)
        command = Sync(command.content, tuple(work.uncommitted), work.head)
    completed = session.record(obpi_id, command)
    if commit and completed.obpi.run:
        work = workspace.work_tree(completed.obpi.run)
        files = _own_files(workspace, obpi_id, work)
        _commit(workspace, obpi_id, f"Complete {obpi_id}", work, {}, files)
        workspace.look_again()
    return completed.with_earlier(earlier)


def _own_files(
    workspace: Workspace, obpi_id: str, work: WorkTree, *more: str
) -> list[bytes]:
    """The ledger and `more`, unless git ignores them, and the evidence files."""
    project, in_head = workspace.project, workspace.tree_at(work.head)
    paths = {
        path
        for path in (*_ledger_files(project, obpi_id), *more)
        if path in work.dirty or workspace.objects.lookup(in_head, path)
    }
    # A rule that ignores the evidence folder must not part an event from its file.
    cited = files_cited_by(workspace.session.history(obpi_id).entries)
    for path in (*cited, *filter(is_evidence_file, work.dirty)):
        if os.path.exists(project.path(path)):
            paths.add(path)
    return [workspace.where.prefix + os.fsencode(path) for path in sorted(paths)]


def _ledger_files(project: Project, obpi_id: str) -> set[str]:
    """Other OBPIs' files in a ledger folder are other work, as is gzkit's ledger."""
    files = {project.ledger_for(obpi_id), *project.ledgers}
    return {name for name in files if name != project.gzkit_ledger}


def _commit_work(workspace: Workspace, obpi_id: str, run: Run) -> None:
    """Commit the attested files, the brief and the ledger."""
    project, work = workspace.project, workspace.work_tree(run)
    versions = {
        work.dirty[path].name: delta.after for path, delta in work.uncommitted.items()
    }
    brief = find_brief(project, obpi_id)
    subject = brief.title if brief else obpi_id
    files = _own_files(workspace, obpi_id, work, *([brief.ref.path] if brief else []))
    try:
        _commit(workspace, obpi_id, subject, work, versions, files)
    except GzError as error:
        workspace.look_again()
        rewritten = working_content(workspace, run).differs
        if not rewritten:
            raise
        advice = (
            f"A git hook changed attested files: {listed(rewritten)}. "
            "Listing it under `prepare` in the config prevents that.\n"
            "To verify and attest the new content, a human must run:"
        )
        hint = Hint(advice, project.program.done(obpi_id))
        raise GzError(error.code, error.message, hint) from None
    workspace.note_commit(run)


def _name_what_is_left(workspace: Workspace, run: Run) -> None:
    scope = compile_scope(run.allowed_paths)
    inside = (path for path in other_files(workspace, run) if path[:3] != "../")
    left = list(filter(scope.covers, inside))
    if left:
        names = listed(left)
        workspace.session.tell(f"Not committed, as evidence never covers them: {names}")


def _commit(
    workspace: Workspace,
    obpi_id: str,
    subject: str,
    work: WorkTree,
    versions: dict[bytes, Version],
    files: list[bytes],
) -> None:
    subject = one_line(subject)
    hint = Hint("Fix that, then run:", workspace.project.program.sync(obpi_id))
    new = NewCommit(workspace.where, workspace.objects)
    new.stage(versions, files, work.hidden)
    if new.make(f"{subject}\n\nOBPI: {obpi_id}", hint):
        made = workspace.objects.resolve("HEAD") or ""
        workspace.session.tell(f"Committed {made[:10]} {subject}")
