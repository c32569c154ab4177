"""Writes the brief for changes that a human has made without a run."""

import os
import posixpath

from gzhooks.config.layout import OUTSIDE_EVIDENCE
from gzhooks.git.commit import require_no_merge
from gzhooks.hints import Hint, NextCommand
from gzhooks.pipeline.scope import compile_scope, patterns_for
from gzhooks.runs.authoring import BriefRequest, write_brief
from gzhooks.runs.widen import MOST_PATTERNS, can_be_taken_in
from gzhooks.runs.workspace import Workspace
from gzhooks.text import listed


def brief_for_changed_files(workspace: Workspace, message: str) -> str | None:
    """Gives its id, or None if no such file has changed. Verifying starts its run."""
    paths = files_changed_by_hand(workspace)
    if not paths:
        return None
    title = message.partition("\n")[0]
    again = workspace.project.program.done(message=title)
    require_no_merge(workspace.objects, Hint("Commit or abort it, then run:", again))
    request = BriefRequest(title, patterns_for(paths, MOST_PATTERNS), [], None, None)
    brief, _ = write_brief(workspace.project, request)
    return brief.id


def files_changed_by_hand(workspace: Workspace) -> list[str]:
    """The uncommitted files, less the pipeline's and those of the actor's own runs."""
    session, project = workspace.session, workspace.project
    scopes = [
        compile_scope(run.allowed_paths)
        for obpi in session.state.unfinished.values()
        for run in obpi.runs
        if run.counts_for(session.actor.person)
        and run.holder.worktree == session.actor.worktree
    ]
    changed = workspace.changed_files()

    def is_other_work(path: str) -> bool:
        is_new = changed[path].status == "added"
        is_brief = posixpath.basename(path).startswith("OBPI-")
        if project.is_ledger(path) or (is_new and is_brief):
            return True
        return any(scope.covers(path) for scope in scopes)

    return [
        path for path in can_be_taken_in(sorted(changed)) if not is_other_work(path)
    ]


def hint_for_changed_files(workspace: Workspace) -> Hint | None:
    """How to commit what has changed, for a human who has no run."""
    project, paths = workspace.project, files_changed_by_hand(workspace)
    if paths:
        advice = f"To review and commit your changes to {listed(paths)}:"
        return Hint(advice, project.program.done(message="MESSAGE"))
    settings = [
        os.path.relpath(project.path(path))
        for path, entry in workspace.changed_files().items()
        if entry.in_head
        and path.startswith(OUTSIDE_EVIDENCE)
        and not project.is_ledger(path)
    ]
    if settings:
        commit = NextCommand("git", "commit", "-m", "MESSAGE", "--", *settings)
        return Hint("Settings are no run's work, so commit them with git:", commit)
    return None
