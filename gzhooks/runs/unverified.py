"""Tells the Stop hook whether a run has work to verify.

This opens no session, so it loads little and records nothing.
"""

from gzhooks.change.snapshots import digest, evidence_selector
from gzhooks.git.run import git_folder, path_text, records, try_git
from gzhooks.git.working_files import read_work_tree
from gzhooks.git.worktrees import find_location, linked_name
from gzhooks.ledger.fold import fold
from gzhooks.project.layout import Project


def has_unverified_changes(project: Project, obpi_id: str) -> bool:
    """Whether a file in scope has changed since the run's pass, or else its start.

    A run that this worktree only inherited is another worktree's work.
    """
    obpi = fold(project).state.unfinished.get(obpi_id)
    run = obpi.active if obpi else None
    if run is None or run.holder.worktree != linked_name(git_folder(project.root)):
        return False
    selects = evidence_selector(project, run)
    work = read_work_tree(find_location(project.root), selects)
    if run.verified:
        return digest(work.blobs(selects)) != run.verified.digest
    if work.uncommitted(selects):
        return True
    began = run.start.base_commit
    if began is None or began == work.head:
        return False
    names_only = ("diff-tree", "-r", "-z", "--name-only", "--relative")
    committed = try_git(project.root, *names_only, "--end-of-options", began, "HEAD")
    return any(selects(path_text(name)) for name in records(committed or b""))
