"""Makes the commits that complete a run, and explains one that fails."""

from gzhooks.errors import GzError
from gzhooks.git.commit import Cleared, CommitContents, NewCommit
from gzhooks.hints import Hint
from gzhooks.pipeline.scope import compile_scope
from gzhooks.pipeline.state import Run
from gzhooks.runs import messages
from gzhooks.runs.contents import commit_of, ledger_contents, name_in_git
from gzhooks.runs.evidence import is_pipelines_own, other_files, working_content
from gzhooks.runs.widen import can_be_taken_in
from gzhooks.runs.workspace import Workspace
from gzhooks.text import listed, one_line


def commit_work(
    workspace: Workspace,
    obpi_id: str,
    run: Run,
    contents: CommitContents,
    *,
    may_undo: bool,
) -> None:
    """With `may_undo`, a commit that a hook altered is taken back."""
    project, work = workspace.project, workspace.work_tree(run)
    new = commit_of(workspace, contents)

    def message() -> Cleared:
        has_files = bool(work.uncommitted)
        text = messages.work_message(workspace, obpi_id, new, has_files=has_files)
        return workspace.hooks.cleared(new, messages.with_trailer(text, obpi_id))

    try:
        was_made = new.make(message, refused_commit_hint(workspace, obpi_id, run))
        is_as_attested = workspace.note_commit(run)
        if was_made and may_undo and not is_as_attested:
            new.undo(str(workspace.objects.resolve("HEAD")))
            undone = "The commit did not hold what was attested, so it is undone."
            again = Hint(
                "Check the git hooks, then run:", project.program.done(obpi_id)
            )
            raise GzError("COMMIT_FAILED", undone, again)
    except GzError as error:
        raise _explained(workspace, obpi_id, run, error) from None
    messages.forget_message(project, obpi_id)
    if was_made:
        _announce(workspace)
        _name_what_hooks_added(workspace, run, work.head)
    _name_what_is_left(workspace, run)


def refused_commit_hint(workspace: Workspace, obpi_id: str, run: Run) -> Hint:
    program = workspace.project.program
    again = program.done(obpi_id)
    if workspace.session.actor.agent or run.mode == "exception":
        again = program.sync(obpi_id)
    advice = "Fix that, then run:"
    left_out = can_be_taken_in(other_files(workspace, run))
    if left_out:
        allow = program.allow(["PATH"], obpi_id)
        advice = (
            "The hooks see only this run's files as staged, and not "
            f"{listed(left_out)}. If they need one of those, first run `{allow}`.\n"
            "Otherwise fix what they report. Then run:"
        )
    return Hint(advice, again)


def _explained(workspace: Workspace, obpi_id: str, run: Run, error: GzError) -> GzError:
    workspace.look_again()
    rewritten = working_content(workspace, run).differs
    if not rewritten:
        return error
    advice = (
        f"A git hook changed attested files: {listed(rewritten)}. "
        "Listing it under `prepare` in the config prevents that.\n"
        "To verify and attest the new content, a human must run:"
    )
    hint = Hint(advice, workspace.project.program.done(obpi_id))
    return GzError(error.code, error.message, hint)


def commit_ledger(workspace: Workspace, obpi_id: str, run: Run) -> None:
    new = commit_of(workspace, ledger_contents(workspace, obpi_id, run))
    hint = Hint("Fix that, then run:", workspace.project.program.sync(obpi_id))
    if new.make(lambda: _completion_message(workspace, obpi_id, new), hint):
        _announce(workspace)
    workspace.look_again()


def _completion_message(workspace: Workspace, obpi_id: str, new: NewCommit) -> Cleared:
    text = messages.completion_message(workspace, obpi_id, new)
    return workspace.hooks.cleared(new, messages.with_trailer(text, obpi_id))


def _announce(workspace: Workspace) -> None:
    made = str(workspace.objects.resolve("HEAD"))
    subject = workspace.objects.commit(made).message.partition("\n")[0]
    workspace.session.tell(f"Committed {made[:10]} {one_line(subject)}")


def _name_what_hooks_added(workspace: Workspace, run: Run, parent: str | None) -> None:
    project, scope = workspace.project, compile_scope(run.allowed_paths)

    def is_unexpected(path: str) -> bool:
        return not (scope.covers(path) or is_pipelines_own(project, run, path))

    added = workspace.between(parent, workspace.objects.resolve("HEAD"), is_unexpected)
    if added:
        # The hook may have staged them in a scratch staging area only.
        versions = {name_in_git(workspace, path): added[path].after for path in added}
        commit_of(workspace, CommitContents(versions, [], {})).stage()
        names = listed(sorted(added))
        workspace.session.tell(f"A git hook added files that nobody attested: {names}")


def _name_what_is_left(workspace: Workspace, run: Run) -> None:
    scope = compile_scope(run.allowed_paths)
    others = other_files(workspace, run)
    inside = (path for path in others if not path.startswith("../"))
    left = list(filter(scope.covers, inside))
    if left:
        names = listed(left)
        workspace.session.tell(f"Not committed, as evidence never covers them: {names}")
