"""The facts that a human is shown before they attest. JSON has them as `evidence`."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import asdict, replace

from gzhooks.change.edits import changes_of, delta_of, paths_to_attest
from gzhooks.change.release_0_1 import as_edits
from gzhooks.errors import GzError
from gzhooks.git.patches import PatchDisplay
from gzhooks.git.versions import Changes, blob_of, status_of
from gzhooks.git.working_files import Status
from gzhooks.ledger.evidence import edits_on_disk
from gzhooks.pipeline import ids
from gzhooks.pipeline.commands import Staleness
from gzhooks.pipeline.events import Check, Edit, Evidence, StageEntered, Started
from gzhooks.pipeline.history import completions, verifications
from gzhooks.pipeline.scope import Scope, compile_patterns, compile_scope
from gzhooks.review.model import (
    Review,
    ReviewedFile,
    counted_edits,
    review_of,
    reviewed_files,
)
from gzhooks.review.patch import for_reading, short_patch
from gzhooks.review.rejections import Rejection, rejections_of
from gzhooks.review.since import comment_statuses, interdiff
from gzhooks.runs.baseline import baselines
from gzhooks.runs.checks import recall
from gzhooks.runs.inspection import Inspection
from gzhooks.runs.reject import last_review
from gzhooks.runs.required import Checks
from gzhooks.runs.session import Session
from gzhooks.runs.start import can_be_taken_in
from gzhooks.runs.work import Work


class CheckNotRun(Struct, frozen=True):
    """A check of another person's brief, and the last time that anyone ran it."""

    command: str
    ran_by: str | None = None
    ran_at: str | None = None
    exit_code: int | None = None
    # Whether every file was then as it is now.
    on_this_content: bool = False


class AgentsBase(Struct, frozen=True):
    """A `--base` that an agent gave, and that leaves commits out of the change."""

    base: str
    agent: str
    # What those commits change, and nothing accounts for. None if history is missing.
    hides: list[str] | None


class SinceReview(Struct, frozen=True):
    """What has changed since this reviewer sent the run back."""

    edits: list[Edit]
    files: list[ReviewedFile]
    # The lines of its diff, if they are few.
    patch: list[str] | None
    # Why that cannot be told, in which case the rest is empty.
    cannot_tell: str | None


class WorkReview(Review, frozen=True, kw_only=True):
    """The review of a run that is in the work tree."""

    outcome: str
    digest: str | None
    # The `checks` as the ledger has them, and the last line of each one's output.
    commands: tuple[Check, ...]
    last_lines: list[str]
    # The end of the output of each that failed, by its command.
    failures: dict[str, str]
    # Why their pass is stale, if it is.
    stale: Staleness | None
    # Whether the reason is a file outside the scope.
    others_moved: bool
    # Checks that ran only since the committed config has them.
    kept_checks: tuple[str, ...]
    checks_not_run: list[CheckNotRun]
    # Checks for paths or files that the change does not touch.
    checks_not_applied: tuple[str, ...]
    # Lines of the brief's Verification that were taken for pasted output.
    lines_not_run: list[str]

    # The hash of the edits, and the edits.
    change: str | None
    edits: list[Edit]
    # Path to `added`, `changed` or `deleted`.
    changed: dict[str, str]
    # Files that a commit changed, and that are back at their accounted content.
    restored: list[str]
    # The lines of the whole diff, if they are few.
    patch: list[str] | None
    # None unless the person who is now acting has sent the run back.
    since: SinceReview | None
    # The source files that a filter makes git store differently.
    filtered: list[str]
    # Files in the change that git was told to overlook.
    overlooked: list[str]
    # Files whose staged version the commit will replace, each with that blob's id.
    replaces_staged: dict[str, str]
    # The brief, if it is guarded: completing the run vouches for it as committed.
    guarded_brief: str | None
    # Aborted runs' new briefs, which are committed along with their events.
    other_briefs: list[str]

    # The uncommitted files that the change leaves out.
    other_files: dict[str, Status]
    # Files that the same commits change, and that nothing accounts for.
    committed_outside: list[str]
    committed_edits: list[Edit]
    # Other runs whose committed edits are left to their own reviews.
    stacked_runs: list[str]
    # The guarded files among `other_files` and `committed_outside`, less scratch files.
    outside_scope: list[str]
    agents_base: AgentsBase | None
    # Files that the OBPI's last completed run attested, and that commits before this
    # run changed.
    changed_since_attested: list[str]
    attestation: Evidence | None

    @property
    def changes(self) -> Changes:
        return changes_of(self.edits)

    @property
    def changes_since(self) -> Changes | None:
        """What is new since the run was sent back, if that is known."""
        if self.since is None or self.since.cannot_tell:
            return None
        return changes_of(self.since.edits)

    @property
    def committed_changes(self) -> Changes:
        return changes_of(self.committed_edits)

    @property
    def can_take_in(self) -> list[str]:
        """The changed files outside the scope that a wider one would cover."""
        return can_be_taken_in(sorted({*self.other_files, *self.committed_outside}))


def review(work: Work, despite: str | None = None) -> WorkReview:
    """Gather the facts of the work's review, for a human who may override `despite`."""
    project, run = work.project, work.run
    evidence = run.reviewable or Evidence()
    edits = edits_on_disk(project, evidence) or {}
    statuses = {path: status_of(delta_of(edit)) for path, edit in edits.items()}
    # Evidence can be shown without the brief, which only verification needs.
    checks = work.checks if work.has_brief else Checks()
    ran_here = {check.command for check in evidence.commands}
    not_run = [command for command in checks.every if command not in ran_here]
    content = work.content(checks.trusted)
    stale = content.staleness(evidence) if run.reviewable else None
    briefs = briefs_with_events_here(work)
    others = {
        path: status for path, status in work.other_files.items() if path not in briefs
    }
    inspection = Inspection(work)
    history = work.baselines[0].history(work.repository, work.tree.head)
    committed = {
        path: delta
        for path, delta in inspection.committed_outside.items()
        if not history.is_abandoned_brief(path)
    }
    guarded = compile_patterns(project.config.guarded)
    brief = run.brief.path if run.brief else None
    trials = work.repository.trials
    rejections, since = _rejections_and_since(work, edits, guarded)
    common = review_of(
        run,
        flags=inspection.flags,
        files=reviewed_files(edits.values(), trials, guarded.covers),
        dropped=[path for path in edits if history.dropped_edits(path)],
        left_out=len(work.other_files),
        output_in=project.root,
        rejections=rejections,
    )
    if evidence.failed_commands:
        common = replace(common, despite=run.despite or despite)
    failed = (check for check in evidence.commands if check.exit_code)
    return WorkReview(
        **asdict(common),
        outcome=run.verification.outcome if run.verification else "skipped",
        digest=evidence.digest,
        commands=evidence.commands,
        last_lines=[check.last_line for check in common.checks],
        failures={check.command: recall(project.root, check).tail for check in failed},
        stale=stale,
        others_moved=stale == "content" and content.matches(evidence),
        kept_checks=checks.kept,
        checks_not_run=[_last_run_of(work, command) for command in not_run],
        checks_not_applied=checks.not_applied,
        lines_not_run=checks.lines_not_run,
        change=evidence.change,
        edits=list(edits.values()),
        changed={path: each for path, each in statuses.items() if each != "restored"},
        restored=[path for path, each in statuses.items() if each == "restored"],
        patch=short_patch(work.repository, common.files, edits),
        since=since,
        filtered=list(inspection.filtered),
        overlooked=_overlooked(work),
        replaces_staged=staged_versions_replaced(work),
        guarded_brief=brief if brief and guarded.covers(brief) else None,
        other_briefs=briefs,
        other_files=others,
        committed_outside=list(committed),
        committed_edits=[Edit(path, *delta) for path, delta in committed.items()],
        stacked_runs=work.stacked_runs(),
        outside_scope=_outside_scope(work, guarded, {*others, *committed}),
        agents_base=_agents_base(work),
        changed_since_attested=_changed_since_attested(work, edits),
        attestation=run.attestation.evidence if run.attestation else None,
    )


def _rejections_and_since(
    work: Work, edits: dict[str, Edit], guarded: Scope
) -> tuple[list[Rejection], SinceReview | None]:
    """The run's rejections with each comment's status, and what is new since."""
    run, repository = work.run, work.repository
    if not run.rejections:
        return [], None
    change = changes_of(edits.values())
    rejections = rejections_of(run, repository.objects, comment_statuses(work, change))
    # Anyone else has not seen what was sent back, so all of it is new to them.
    if last_review(run).actor.person != work.session.actor.person:
        return rejections, None
    since = interdiff(work, change)
    new = counted_edits(repository.trials, since.changes)
    files = reviewed_files(new, repository.trials, guarded.covers)
    patch = short_patch(repository, files, {edit.path: edit for edit in new})
    return rejections, SinceReview(new, files, patch, since.cannot_tell)


def patches_of(
    session: Session, review: WorkReview, *, only_new: bool
) -> Iterator[tuple[list[str], PatchDisplay]]:
    """The diff of the change, and of what was committed beside it, under a heading.

    With `only_new`, it is the diff since the run was sent back, if that is known.
    """
    if only_new and review.changes_since is not None:
        yield [], for_reading(session, review.changes_since, review.filtered)
        return
    yield [], for_reading(session, review.changes, review.filtered)
    if review.committed_edits:
        heading = ["", "ALSO COMMITTED, outside the scope and NOT ATTESTED:"]
        yield heading, for_reading(session, review.committed_changes)


def staged_versions_replaced(work: Work) -> dict[str, str]:
    """The files to be committed whose staged version is neither `HEAD`'s nor theirs.

    Each comes with the id of that blob, which only the index has.
    """
    brief = [work.run.brief.path] if work.run.brief else []
    replaced = {}
    for path in (*work.uncommitted, *brief):
        entry = work.tree.dirty.get(path)
        if entry and entry.staged and entry.is_staged and not entry.is_as_staged:
            replaced[path] = str(blob_of(entry.staged))
    return replaced


def other_obpis_briefs(work: Work) -> dict[str, str]:
    """The uncommitted briefs of other OBPIs that have events, each with its id."""
    briefs = {}
    for path in work.tree.dirty:
        named = work.project.brief_id(path)
        if named and not work.own_files.covers(path):
            for obpi_id in work.session.state.ids:
                if ids.same(named, obpi_id):
                    briefs[path] = obpi_id
    return briefs


def briefs_with_events_here(work: Work) -> list[str]:
    """The new briefs of aborted runs whose events are in this run's ledger file.

    No later commit would take them, so they go with their events. A guarded one cannot
    come along unattested, and stays among the other files.
    """
    project = work.project
    guarded = compile_patterns(project.config.guarded)
    return [
        path
        for path, obpi_id in other_obpis_briefs(work).items()
        if work.other_files.get(path) == "added"
        and obpi_id in work.session.state.ended
        and project.ledger_for(obpi_id) == project.ledger_for(work.obpi_id)
        and not guarded.covers(path)
    ]


def _outside_scope(work: Work, guarded: Scope, paths: set[str]) -> list[str]:
    scope = compile_scope(work.run.allowed_paths)
    outside = [path for path in filter(guarded.covers, paths) if not scope.covers(path)]
    return sorted(path for path in outside if not _is_scratch(work, guarded, path))


def _is_scratch(work: Work, guarded: Scope, path: str) -> bool:
    """Whether the file is untracked, and `HEAD` has nothing in its top folder."""
    entry = work.tree.dirty.get(path)
    if entry is None or entry.staged or not guarded.covers_only_by_catch_all(path):
        return False
    top, slash, _ = path.partition("/")
    in_head = work.repository.tree_at(work.tree.head)
    return work.repository.objects.lookup(in_head, top + slash) is None


def _last_run_of(work: Work, command: str) -> CheckNotRun:
    for event in verifications(work.session.history(work.obpi_id)):
        for check in event.evidence.commands:
            if check.command == command:
                who = event.actor.name or event.actor.email or "someone"
                is_same = event.evidence.content == work.content_id
                return CheckNotRun(command, who, event.ts, check.exit_code, is_same)
    return CheckNotRun(command)


def _agents_base(work: Work) -> AgentsBase | None:
    """The run's base, if an agent gave it and it may hide commits."""
    base = work.run.change_base
    if base is None:
        return None
    events = (entry.event for entry in work.session.history(work.obpi_id).path)
    agents = [
        event.actor.agent
        for event in events
        if isinstance(event, Started | StageEntered) and event.change_base == base
    ]
    # A later run inherits the base, so it is the first such event's.
    if not (agents and agents[0]):
        return None
    name = base.ref or base.commit[:10]
    try:
        hidden = _hidden_by_base(work)
    except GzError:
        return AgentsBase(name, agents[0], None)
    return AgentsBase(name, agents[0], hidden) if hidden else None


def _hidden_by_base(work: Work) -> list[str]:
    """The files with unattested commits that the given `--base` leaves out."""
    given, tree = work.baselines[0], work.tree
    without_base = replace(work.run, change_base=None)
    hidden = set()
    for usual in baselines(work.session, without_base, tree.head, tree.branch):
        for commit in given.bases:
            history = usual.history(work.repository, commit)
            hidden.update(paths_to_attest(history, usual.covers))
    return sorted(path for path in hidden if not work.own_files.covers(path))


def _overlooked(work: Work) -> list[str]:
    """The files in the change that git was told to take as unchanged."""
    flagged, dirty = work.tree.listing.flagged, work.tree.dirty
    return [
        path
        for path in work.uncommitted
        if dirty[path].name in flagged and not dirty[path].is_as_staged
    ]


def _changed_since_attested(work: Work, edits: dict[str, Edit]) -> list[str]:
    """The change's files that commits altered between the last run and this one.

    A file that a rebase only carried is not in the change, and needs no second review.
    """
    repository, began = work.repository, work.run.start.base_commit
    history = work.session.history(work.obpi_id)
    completed = [run for _, run in completions(history) if run.attested]
    if not completed or not repository.objects.find_commit(began or ""):
        return []
    last = completed[-1]
    attested = edits_on_disk(work.project, last.attested or Evidence())
    tree = repository.tree_at(began)
    return [
        path
        for path, edit in (attested or as_edits(repository, last)).items()
        if path in edits
        and repository.objects.lookup(tree, path) != blob_of(edit.after)
    ]
