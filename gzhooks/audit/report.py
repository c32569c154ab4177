"""What a pull request's reviewer needs to know of a range: its runs, and the rest."""

import os

from msgspec import Struct
from msgspec.structs import asdict, replace

from gzhooks.audit.flags import from_top, range_flags, recorded_flags
from gzhooks.audit.problems import CommitProblem
from gzhooks.audit.range import Demands, open_audit
from gzhooks.audit.signatures import ReportedAttestation, Signatures, attestors_of
from gzhooks.change.exceptions import CommitException
from gzhooks.change.history import ProjectHistory
from gzhooks.change.runs import RunInTree
from gzhooks.change.snapshots import own_files
from gzhooks.errors import GzError
from gzhooks.git.objects import edited_tree
from gzhooks.git.versions import Delta
from gzhooks.pipeline.events import Edit, Evidence, Flag, agents_and_models
from gzhooks.project.layout import is_cache
from gzhooks.review.model import (
    Review,
    ReviewedFile,
    counted_edits,
    review_of,
    reviewed_files,
)
from gzhooks.review.rejections import Rejection, rejections_of


class ReportedRun(Review, frozen=True, kw_only=True):
    """The review of a run in a range. Its paths are from the top of the repository."""

    obpi_id: str
    # Its short name, for messages.
    name: str
    title: str | None
    # `completed`, or the stage that it is at.
    outcome: str
    # The commit that holds its completion.
    commit: str | None
    # `human`, `self-close-exception`, `another tool`, or None.
    attestation: str | None
    # The agents that recorded its events, and their models.
    agents: list[str]
    models: list[str]
    attestors: list[str]
    attestations: list[ReportedAttestation]
    # Whether the checks ran on what that commit holds. None if the record cannot tell.
    checked_this_content: bool | None
    # The warnings that its attestation records.
    warnings_shown: list[Flag]


class RangeReport(Struct, frozen=True):
    commits: int
    flags: list[Flag]
    runs: list[ReportedRun]
    # The changed files that neither an attestation nor an exception covers.
    unattested: list[ReviewedFile]
    exceptions: list[CommitException]
    problems: list[CommitProblem]


def report_on(
    folder: str,
    tip: str,
    bases: list[str],
    demands: Demands,
    *,
    with_output: bool = False,
) -> RangeReport:
    """The report on a range, with the findings of its audit."""
    base = next(iter(bases), None)
    with open_audit(folder, tip, bases, base, demands) as (audit, projects):
        runs_by_project = []
        for history, signatures in projects:
            runs = list(history.landed_runs.values())
            try:
                runs += history.unfinished_runs()
            except GzError as error:
                # The audit can pass even so, and then nothing else would tell of it.
                why = f"Unfinished runs cannot be listed. {error.message}"
                audit.exceptions.append(CommitException(tip, "warning", why))
            runs_by_project.append((history, signatures, runs))

        every_run = [run for _, _, runs in runs_by_project for run in runs]
        flags = range_flags(folder, tip, base, every_run)
        report = RangeReport(
            audit.commits, flags, [], [], audit.exceptions, audit.problems
        )
        for history, signatures, runs in runs_by_project:
            names = history.whole.after.names_of([run.obpi_id for run in runs])
            for run in runs:
                review = _review(history, run, flags, with_output)
                report.runs.append(_run(review, signatures, run, names[run.obpi_id]))
            report.unattested.extend(_unattested(history, runs))
    return report


def _review(
    history: ProjectHistory, run: RunInTree, flags: list[Flag], with_output: bool
) -> Review:
    """The run's review, with those of the range's flags that are about it."""
    state, folder = run.state, history.whole.folder
    edits = _attested_edits(history, run) if state.ending else []
    dropped = _dropped_files(history, run) if state.ending else []
    made = [edit for edit in edits if folder + edit.path not in dropped]
    paths = {folder + edit.path for edit in made}
    recorded = recorded_flags(run)
    attested = state.attestation if state.attested else None
    return review_of(
        state,
        flags=[each for each in flags if each.path in paths or each.bare in recorded],
        files=_files(history, made),
        dropped=dropped,
        left_out=attested.evidence.left_out if attested else 0,
        output_in=run.snapshot.project.root if with_output else None,
        rejections=[_from_top(each, folder) for each in rejections_of(state)],
    )


def _from_top(rejection: Rejection, folder: str) -> Rejection:
    comments = [
        replace(each, path=folder + each.path, place=folder + each.place)
        for each in rejection.comments
    ]
    return replace(rejection, comments=comments)


def _run(
    review: Review, signatures: Signatures, run: RunInTree, name: str
) -> ReportedRun:
    attestations = signatures.reported(run)
    state = run.state
    evidence = Evidence()
    if state.attestation and state.attested:
        evidence = state.attestation.evidence
    is_followed = state.followed and state.ending
    at_work = agents_and_models(state.agents)
    return ReportedRun(
        **asdict(review),
        obpi_id=run.obpi_id,
        name=name,
        title=run.title,
        agents=at_work["agents"],
        models=at_work["models"],
        outcome=state.ending or state.stage,
        commit=run.commit if state.ending else None,
        attestation="another tool" if is_followed else evidence.attestation,
        attestors=attestors_of(attestations),
        attestations=attestations,
        checked_this_content=_was_checked_as_committed(run),
        warnings_shown=from_top(run, evidence.warnings),
    )


def _dropped_files(history: ProjectHistory, run: RunInTree) -> list[str]:
    """The run's files that lack its edit at the tip, by their paths from the top."""

    def is_dropped(path: str) -> bool:
        links = history.dropped_edits(path)
        if any(link.completion == run.completion for link in links):
            return True
        return path not in history.differing and not history.has_taken(run, path)

    return [history.whole.folder + path for path in filter(is_dropped, run.edits)]


def _was_checked_as_committed(run: RunInTree) -> bool | None:
    """Whether the checks ran on the content of the commit that completes the run."""
    verified, snapshot = run.state.verified, run.snapshot
    if not (run.state.ending and verified and verified.content):
        return None
    own = own_files(snapshot.project, run.state)
    names = (os.fsencode(snapshot.folder + path) for path in (*own.files, *own.folders))
    top = snapshot.objects.tree_of(run.commit)
    return edited_tree(snapshot.objects, top, dict.fromkeys(names)) == verified.content


def _attested_edits(history: ProjectHistory, run: RunInTree) -> list[Edit]:
    if run.state.followed:
        return _as_changed(history, list(filter(run.covers, history.differing)))
    if not run.edits:
        # With no edits on record, its files are shown as the range leaves them.
        listed = run.listed_paths.intersection(history.differing)
        return _as_changed(history, sorted(listed))
    return list(run.edits.values())


def _unattested(history: ProjectHistory, runs: list[RunInTree]) -> list[ReviewedFile]:
    """The changed files, guarded or not, that nothing vouches for."""
    project = history.whole.after.project
    briefs = {run.brief for run in runs}
    # Another tool's run leaves links only for the files that are guarded.
    followed = [run for run in runs if run.state.followed and run.state.ending]

    def is_unattested(path: str) -> bool:
        if (
            project.is_ledger(path)
            or is_cache(path)
            or history.is_abandoned_brief(path)
        ):
            return False
        is_vouched_for = path in briefs or any(each.covers(path) for each in followed)
        if is_vouched_for and not history.whole.is_guarded(path):
            return False
        return not history.chains(path).tip_is_valid

    paths = sorted(filter(is_unattested, history.differing))
    return _files(history, _as_changed(history, paths))


def _as_changed(history: ProjectHistory, paths: list[str]) -> list[Edit]:
    """These files' edits from the start of the range to its tip."""
    whole, start = history.whole, history.starts[0]
    changes = {
        path: Delta(start.version(path), whole.after.version(path)) for path in paths
    }
    return counted_edits(whole.trials, changes)


def _files(history: ProjectHistory, edits: list[Edit]) -> list[ReviewedFile]:
    whole = history.whole
    return reviewed_files(edits, whole.trials, whole.is_guarded, whole.folder)
