"""What a pull request's reviewer needs to know of a range: its runs, and the rest."""

import os

from msgspec import Struct

from gzhooks.audit.problems import CommitProblem
from gzhooks.audit.range import Demands, open_audit
from gzhooks.audit.signatures import CheckedAttestation, Signatures
from gzhooks.change.commits import intact_events
from gzhooks.change.edits import delta_of
from gzhooks.change.exceptions import CommitException
from gzhooks.change.history import ProjectHistory
from gzhooks.change.runs import RunInTree
from gzhooks.change.snapshots import own_files
from gzhooks.errors import GzError
from gzhooks.git.objects import edited_tree
from gzhooks.git.versions import Delta, status_of
from gzhooks.pipeline.events import Edit, Evidence
from gzhooks.project.layout import is_cache
from gzhooks.runs.checks import last_line
from gzhooks.signing.statement import SignatureProblem


class ReportedFile(Struct, frozen=True):
    # From the top of the repository.
    path: str
    status: str
    # Both are None for a file that has no patch, such as a binary one.
    added: int | None
    removed: int | None
    guarded: bool


class ReportedCheck(Struct, frozen=True):
    command: str
    exit_code: int
    milliseconds: int
    # Empty unless it is asked for, in the clone that ran the check.
    last_line: str


class ReportedAttestation(Struct, frozen=True):
    attestor: str | None
    second: bool
    via: str | None
    # Whom the signature names, and its key. Both are None if it is not signed.
    signer: str | None
    key: str | None
    # Whether the signers file at the base vouches for the signature, and if not, why.
    trusted: bool
    reason: str | None
    # What a hardware key says of itself. None for any other, or without trust.
    touched: bool | None


class ReportedRun(Struct, frozen=True):
    obpi_id: str
    title: str | None
    # `completed`, or the stage that it is at.
    outcome: str
    # The commit that holds its completion.
    commit: str | None
    # `human`, `self-close-exception`, `another tool`, or None.
    attestation: str | None
    attestors: list[str]
    attestations: list[ReportedAttestation]
    files: list[ReportedFile]
    # The files whose attested edit these commits do not make.
    dropped: list[str]
    checks: list[ReportedCheck]
    # Whether they ran on what that commit holds. None if the record cannot tell.
    checked_this_content: bool | None
    widened: list[str]
    left_out: int


class RangeReport(Struct, frozen=True):
    commits: int
    runs: list[ReportedRun]
    # The changed files that neither an attestation nor an exception covers.
    unattested: list[ReportedFile]
    exceptions: list[CommitException]
    problems: list[CommitProblem]


def report_on(
    folder: str, tip: str, bases: list[str], signers: int, *, with_output: bool
) -> RangeReport:
    """The report on a range, with the findings of `gz audit --require-complete`."""
    demands = Demands(complete=True, signers=signers)
    with open_audit(folder, tip, bases, next(iter(bases), None), demands) as found:
        audit, projects = found
        report = RangeReport(audit.commits, [], [], audit.exceptions, audit.problems)
        for history, signatures in projects:
            runs = list(history.landed_runs.values())
            try:
                runs += _left_unfinished(history)
            except GzError as error:
                # The audit can pass even so, and then nothing else would tell of it.
                why = f"Unfinished runs cannot be listed. {error.message}"
                report.exceptions.append(CommitException(tip, "warning", why))
            for run in runs:
                report.runs.append(_run(history, signatures, run, with_output))
            report.unattested.extend(_unattested(history, runs))
    return report


def _left_unfinished(history: ProjectHistory) -> list[RunInTree]:
    """The runs that the range works on, and that are still active at its tip."""
    recorded = {entry.event.id for entry in intact_events(history.whole.new_lines)}
    in_progress = history.timeline.in_progress
    return [
        run
        for run in history.active_runs()
        if run.obpi_id in recorded or any(map(run.covers, in_progress))
    ]


def _run(
    history: ProjectHistory, signatures: Signatures, run: RunInTree, with_output: bool
) -> ReportedRun:
    attestations = [_attestation(each) for each in _checked(signatures, run)]
    attestors = (each.attestor for each in attestations if each.attestor)
    state, root = run.state, run.snapshot.project.root
    evidence = Evidence()
    if state.attestation and state.attested:
        evidence = state.attestation.evidence
    is_followed = state.followed and state.ending
    checks = state.verification.evidence.commands if state.verification else ()
    files = _attested_files(history, run) if state.ending else []
    dropped = _dropped_files(history, run) if state.ending else []
    return ReportedRun(
        obpi_id=run.obpi_id,
        title=run.title,
        outcome=state.ending or state.stage,
        commit=run.commit if state.ending else None,
        attestation="another tool" if is_followed else evidence.attestation,
        attestors=list(dict.fromkeys(attestors)),
        attestations=attestations,
        files=[file for file in files if file.path not in dropped],
        dropped=dropped,
        checks=[
            ReportedCheck(
                each.command,
                each.exit_code,
                each.milliseconds,
                last_line(root, each) if with_output else "",
            )
            for each in checks
        ],
        checked_this_content=_was_checked_as_committed(run),
        widened=state.widening,
        left_out=evidence.left_out,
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


def _checked(signatures: Signatures, run: RunInTree) -> list[CheckedAttestation]:
    """The run's attestations, which count as untrusted if they cannot be checked.

    A report is still of use where ssh-keygen, or the first commit, is missing.
    """
    try:
        return signatures.checked(run)
    except GzError as error:
        reason = f"it cannot be checked here ({error.message.removesuffix('.')})"
        problem = SignatureProblem("UNKNOWN_SIGNER", reason)
        unchecked = signatures.attestations(run)
        return [CheckedAttestation(each, problem) for each in unchecked]


def _attestation(checked: CheckedAttestation) -> ReportedAttestation:
    evidence, problem = checked.attestation.evidence, checked.problem
    use = checked.key_use
    return ReportedAttestation(
        attestor=evidence.attestor,
        second=checked.attestation.is_second,
        via=evidence.via,
        signer=evidence.signature.principal if evidence.signature else None,
        key=use.key.fingerprint if use else None,
        trusted=problem is None,
        reason=problem.reason if problem else None,
        touched=use.touched if use and problem is None else None,
    )


def _attested_files(history: ProjectHistory, run: RunInTree) -> list[ReportedFile]:
    if run.state.followed:
        return _as_changed(history, list(filter(run.covers, history.differing)))
    if not run.edits:
        # With no edits on record, its files are shown as the range leaves them.
        listed = run.listed_paths.intersection(history.differing)
        return _as_changed(history, sorted(listed))
    return [_file(history, edit) for edit in run.edits.values()]


def _unattested(history: ProjectHistory, runs: list[RunInTree]) -> list[ReportedFile]:
    """The changed files, guarded or not, that nothing vouches for."""
    project = history.whole.after.project
    briefs = {run.brief for run in runs}
    # Another tool's run leaves links only for the files that are guarded.
    followed = [run for run in runs if run.state.followed and run.state.ending]

    def is_unattested(path: str) -> bool:
        if project.is_ledger(path) or is_cache(path):
            return False
        is_vouched_for = path in briefs or any(each.covers(path) for each in followed)
        if is_vouched_for and not history.whole.is_guarded(path):
            return False
        return not history.chains(path).tip_is_valid

    return _as_changed(history, sorted(filter(is_unattested, history.differing)))


def _as_changed(history: ProjectHistory, paths: list[str]) -> list[ReportedFile]:
    """These files as they change from the start of the range to its tip."""
    whole, start = history.whole, history.starts[0]
    deltas = [Delta(start.version(path), whole.after.version(path)) for path in paths]
    summaries = whole.trials.patch_summaries(deltas)
    return [
        _file(history, Edit(path, *delta, each.hash, None, each.added, each.removed))
        for path, delta, each in zip(paths, deltas, summaries, strict=True)
    ]


def _file(history: ProjectHistory, edit: Edit) -> ReportedFile:
    return ReportedFile(
        history.whole.folder + edit.path,
        status_of(delta_of(edit)),
        edit.added if edit.patch else None,
        edit.removed if edit.patch else None,
        history.whole.is_guarded(edit.path),
    )
