"""Completes a run once a commit holds the attested content, making the commits if asked. Never pushes."""

from gzhooks.briefs.reader import find_brief
from gzhooks.config.layout import Project
from gzhooks.errors import GzError, then_run
from gzhooks.git.commit import commit_only
from gzhooks.git.content import Selector, evidence_selector, unstaged_paths
from gzhooks.git.run import head_commit, path_text
from gzhooks.pipeline.commands import Sync
from gzhooks.pipeline.scope import compile_scope
from gzhooks.runs.evidence import committed_content, working_content
from gzhooks.runs.lookup import current
from gzhooks.runs.record import Recorded, Tell, record
from gzhooks.text import listed, one_line


def sync(project: Project, obpi_id: str, tell: Tell, *, commit: bool) -> Recorded:
    outcome = Recorded(current(project, obpi_id), [], None)
    # Other OBPIs' files in a ledger folder are other work.
    ledgers = {project.ledger_for(obpi_id), *project.ledgers} - {project.gzkit_ledger}
    if commit:
        outcome = record(
            project, obpi_id, Sync(working_content(project, outcome.obpi.active)), tell
        )
    if commit and (run := outcome.obpi.active):
        attested, brief = evidence_selector(project, run), find_brief(project, obpi_id)
        own = {*ledgers, brief and brief.ref.path}
        subject = brief.title if brief else obpi_id
        try:
            _commit(
                project,
                obpi_id,
                lambda path: path in own or attested(path),
                subject,
                tell,
            )
        except GzError as error:
            if rewritten := working_content(project, run).differs:
                raise _rewritten_by_hook(project, obpi_id, error, rewritten) from None
            raise
        scope = compile_scope(run.allowed_paths)
        left = unstaged_paths(
            project.root,
            lambda path: scope.covers(path) and not project.is_ledger(path),
        )
        if names := [path_text(path) for path in left]:
            tell(f"Not committed, as evidence never covers them: {listed(names)}")
    run, head = outcome.obpi.active, head_commit(project.root)
    committed = committed_content(project, run, head) if run else None
    completed = record(
        project, obpi_id, Sync(working_content(project, run), committed, head), tell
    )
    if commit:
        _commit(project, obpi_id, ledgers.__contains__, f"Complete {obpi_id}", tell)
    return completed.after(outcome.events)


def _rewritten_by_hook(
    project: Project, obpi_id: str, error: GzError, paths: tuple[str, ...]
) -> GzError:
    advice = (
        f"A git hook changed attested files: {listed(paths)}. Listing it under `prepare` in the config "
        "prevents that.\nTo verify and attest the new content, a human must run:"
    )
    return GzError(
        error.code, error.message, then_run(advice, f"{project.program} done {obpi_id}")
    )


def _commit(
    project: Project, obpi_id: str, selects: Selector, subject: str, tell: Tell
) -> None:
    hint = then_run(
        "Fix that, then run:",
        f"{project.program} obpi pipeline {obpi_id} --from=sync --commit",
    )
    if commit_only(
        project.root, selects, f"{one_line(subject)}\n\nOBPI: {obpi_id}", hint
    ):
        tell(f"Committed {(head_commit(project.root) or '')[:10]} {one_line(subject)}")
