"""What a human is shown before they attest."""

from contextlib import suppress

from msgspec import Struct

from gzhooks.briefs.reader import find_brief, lines_not_run
from gzhooks.change.edits import delta_of, unsettled
from gzhooks.change.selection import evidence_selector
from gzhooks.errors import GzError
from gzhooks.git.status import Status
from gzhooks.git.versions import Changes, Delta, status_of
from gzhooks.pipeline.events import Check, Edit, Evidence
from gzhooks.pipeline.history import History
from gzhooks.pipeline.scope import compile_patterns, compile_scope
from gzhooks.pipeline.state import Run, evolve
from gzhooks.runs.baseline import baselines
from gzhooks.runs.checks import last_line
from gzhooks.runs.evidence import (
    changed_blobs,
    is_pipelines_own,
    other_files,
    others_moved,
    recorded_edits,
)
from gzhooks.runs.widen import can_be_taken_in
from gzhooks.runs.workspace import Workspace


class Review(Struct, frozen=True):
    outcome: str
    digest: str | None
    commands: tuple[Check, ...]
    # The last line of each one's output, if the cache still has it.
    last_lines: list[str]
    # Path to `added`, `changed` or `deleted`.
    changed: dict[str, str]
    # The guarded files among `other_files` and `committed_outside`.
    outside_scope: list[str]
    widened: list[str]
    # Files that the OBPI's last completed run attested, and that commits before this
    # run changed.
    changed_since_attested: list[str]
    attestation: Evidence | None
    # The hash of the edits, and the edits. 0.1.0's verification has neither.
    change: str | None
    edits: list[Edit]
    # Files that a commit changed, and that are back at their accounted content.
    restored: list[str]
    # The brief, if it is guarded: completing the run vouches for it as committed.
    guarded_brief: str | None
    # Files in the change that git was told to overlook.
    overlooked: list[str]
    # The uncommitted files that the change leaves out.
    other_files: dict[str, Status]
    # Whether those are not the ones that were there when the checks ended.
    others_moved: bool
    # Files that the same commits change, and that nothing accounts for.
    committed_outside: list[str]
    # Lines of the brief's Verification that were taken for pasted output.
    lines_not_run: list[str]

    @property
    def changes(self) -> Changes:
        return {edit.path: delta_of(edit) for edit in self.edits}

    @property
    def can_take_in(self) -> list[str]:
        """The changed files outside the scope that a wider one would cover."""
        return can_be_taken_in(sorted({*self.other_files, *self.committed_outside}))


def review(workspace: Workspace, obpi_id: str, run: Run) -> Review:
    project, evidence = workspace.project, run.verified or Evidence()
    edits = recorded_edits(project, evidence) or {}
    changes = _changes(workspace, run, evidence, edits)
    others = other_files(workspace, run)
    committed = _committed_outside(workspace, run, changes)
    guarded = compile_patterns(project.config.guarded)
    scope = compile_scope(run.allowed_paths)
    brief = run.brief.path if run.brief else None
    return Review(
        outcome=run.verification.outcome if run.verification else "skipped",
        digest=evidence.digest,
        commands=evidence.commands,
        last_lines=[last_line(project.root, check) for check in evidence.commands],
        changed={
            path: status_of(delta)
            for path, delta in changes.items()
            if delta.before != delta.after
        },
        outside_scope=[
            path
            for path in sorted({*others, *committed})
            if guarded.covers(path) and not scope.covers(path)
        ],
        widened=run.widening,
        changed_since_attested=_changed_since_attested(
            workspace, obpi_id, run, changes
        ),
        attestation=run.attestation.evidence if run.attestation else None,
        change=evidence.change,
        edits=list(edits.values()),
        restored=[
            path for path, delta in changes.items() if delta.before == delta.after
        ],
        guarded_brief=brief if brief and guarded.covers(brief) else None,
        overlooked=_overlooked(workspace, run),
        other_files=others,
        others_moved=others_moved(run, others),
        committed_outside=committed,
        lines_not_run=_lines_not_run(workspace, obpi_id),
    )


def _changes(
    workspace: Workspace, run: Run, evidence: Evidence, edits: dict[str, Edit]
) -> Changes:
    if evidence.change or not evidence.digest:
        return {path: delta_of(edit) for path, edit in edits.items()}
    # 0.1.0 verified the run, and recorded only the new blobs.
    known = changed_blobs(workspace, run)
    return {
        path: known.get(path, Delta("unknown", blob))
        for path, blob in evidence.changed.items()
    }


def _committed_outside(workspace: Workspace, run: Run, changes: Changes) -> list[str]:
    project = workspace.project
    in_scope = evidence_selector(project, run)

    def is_outside(path: str) -> bool:
        is_shown = in_scope(path) or path in changes
        return not is_shown and not is_pipelines_own(project, run, path)

    own, *_ = baselines(workspace, run)
    head = workspace.work_tree(run).head
    return unsettled(workspace.account(head, own.bases, own.judge), is_outside)


def _overlooked(workspace: Workspace, run: Run) -> list[str]:
    work = workspace.work_tree(run)
    hidden = {name for names in work.hidden.values() for name in names}
    entries = {path: work.dirty[path] for path in work.uncommitted}
    return [
        path
        for path, entry in entries.items()
        if entry.name in hidden and not entry.is_as_staged
    ]


def _changed_since_attested(
    workspace: Workspace, obpi_id: str, run: Run, changes: Changes
) -> list[str]:
    attested = _last_attested(workspace.session.history(obpi_id)).changed
    began = run.start.base_commit
    if not attested or not workspace.objects.find_commit(began or ""):
        return []
    tree, scope = workspace.tree_at(began), compile_scope(run.allowed_paths)
    # A file that was only carried is not in the change, and needs no second look. But
    # 0.1.0 left all such files out of its change, so there the missing ones count.
    is_from_0_1_0 = run.verified is not None and run.verified.change is None
    return [
        path
        for path, blob in attested.items()
        if (path in changes) != is_from_0_1_0
        and scope.covers(path)
        and workspace.objects.lookup(tree, path) != blob
    ]


def _last_attested(history: History) -> Evidence:
    run, attested = None, None
    for entry in history.path:
        run = evolve(run, entry.event)
        if run and run.ending == "completed":
            attested = run.attested
    return attested or Evidence()


def _lines_not_run(workspace: Workspace, obpi_id: str) -> list[str]:
    # Evidence can be shown without the brief, which only verification needs.
    with suppress(GzError):
        brief = find_brief(workspace.project, obpi_id)
        if brief:
            return lines_not_run(workspace.project, brief)
    return []
