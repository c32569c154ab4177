"""Whether work on a run has begun. This opens no session, so it records nothing."""

from gzhooks.change.selection import evidence_selector
from gzhooks.config.layout import Project
from gzhooks.git.checkouts import linked_name
from gzhooks.git.run import git_folder, path_text, records, try_git
from gzhooks.git.whereabouts import find_whereabouts
from gzhooks.git.worktree import WorkTreeReader
from gzhooks.ledger.fold import fold


def has_changes(project: Project, obpi_id: str) -> bool:
    """Whether a file in scope differs from the commit at which the run began.

    A run that this worktree only inherited is another worktree's work.
    """
    obpi = fold(project).state.unfinished.get(obpi_id)
    run = obpi.active if obpi else None
    if run is None or run.holder.worktree != linked_name(git_folder(project.root)):
        return False
    selects = evidence_selector(project, run)
    work = WorkTreeReader(find_whereabouts(project.root), selects, None).read()
    if work.uncommitted:
        return True
    began = run.start.base_commit
    if began is None or began == work.head:
        return False
    names_only = ("diff-tree", "-r", "-z", "--name-only", "--relative")
    committed = try_git(project.root, *names_only, "--end-of-options", began, "HEAD")
    return any(selects(path_text(name)) for name in records(committed or b""))
