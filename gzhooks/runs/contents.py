"""What goes in the commits that complete a run."""

import os

from gzhooks.briefs.reader import find_brief
from gzhooks.config.layout import Project, is_evidence_file
from gzhooks.git.commit import CommitContents, NewCommit
from gzhooks.git.worktree import WorkTree
from gzhooks.ledger.evidence import files_cited_by
from gzhooks.pipeline.state import Run
from gzhooks.runs.workspace import Workspace


def work_contents(workspace: Workspace, obpi_id: str, run: Run) -> CommitContents:
    """The files in scope, the brief and the ledger."""
    work = workspace.work_tree(run)
    versions = {
        work.dirty[path].name: delta.after for path, delta in work.uncommitted.items()
    }
    brief = find_brief(workspace.project, obpi_id)
    briefs = [brief.ref.path] if brief else []
    files = _own_files(workspace, obpi_id, work, briefs)
    return CommitContents(versions, files, work.hidden)


def ledger_contents(workspace: Workspace, obpi_id: str, run: Run) -> CommitContents:
    work = workspace.work_tree(run)
    return CommitContents({}, _own_files(workspace, obpi_id, work, []), work.hidden)


def commit_of(workspace: Workspace, contents: CommitContents) -> NewCommit:
    return NewCommit(workspace.where, workspace.objects, contents)


def name_in_git(workspace: Workspace, path: str) -> bytes:
    return workspace.where.prefix + os.fsencode(path)


def _own_files(
    workspace: Workspace, obpi_id: str, work: WorkTree, more: list[str]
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
    return [name_in_git(workspace, path) for path in sorted(paths)]


def _ledger_files(project: Project, obpi_id: str) -> set[str]:
    """Other OBPIs' files in a ledger folder are other work, as is gzkit's ledger."""
    files = {project.ledger_for(obpi_id), *project.ledgers}
    return {name for name in files if name != project.gzkit_ledger}
