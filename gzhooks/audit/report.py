"""What a pull request's reviewer needs to know of a range: its runs, and the rest."""

import os
from contextlib import suppress

from msgspec import Struct

from gzhooks.audit.history import Demands, examined
from gzhooks.audit.problems import CommitProblem
from gzhooks.audit.signatures import CheckedAttestation, Signatures
from gzhooks.change.account import Account
from gzhooks.change.claims import RunInTree, active
from gzhooks.change.commits import intact_events
from gzhooks.change.edits import delta_of
from gzhooks.change.exceptions import Excuse
from gzhooks.change.snapshots import own_files
from gzhooks.errors import GzError
from gzhooks.git.objects import edited_tree
from gzhooks.git.versions import Delta, status_of
from gzhooks.pipeline.events import Evidence
from gzhooks.project.layout import is_cache
from gzhooks.runs.check_output import last_line
from gzhooks.signing.statement import Distrust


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
    exceptions: list[Excuse]
    problems: list[CommitProblem]


def report_on(
    folder: str, tip: str, bases: list[str], signers: int, *, with_output: bool
) -> RangeReport:
    """The report, whose problems are those of an audit that requires completed runs."""
    runs, unattested = [], []
    demands = Demands(complete=True, signers=signers)
    with examined(folder, tip, bases, next(iter(bases), None), demands) as found:
        audit, projects = found
        for account, signatures in projects:
            claims = _claims(account)
            runs += [_run(account, signatures, claim, with_output) for claim in claims]
            unattested += _unattested(account, claims)
    return RangeReport(
        audit.commits, runs, unattested, audit.exceptions, audit.problems
    )


def _claims(account: Account) -> list[RunInTree]:
    """The runs that the range completes, and then those that it leaves unfinished."""
    whole, tally = account.whole, account.tally
    touched = {entry.event.id for entry in intact_events(whole.new_lines)}
    unfinished = []
    with suppress(GzError):  # The audit reports a damaged ledger.
        unfinished = active(whole, tally.ledgers.unfinished(whole.after))
    worked_on = (
        claim
        for claim in unfinished
        if claim.obpi_id in touched or any(map(claim.covers, tally.in_progress))
    )
    return [*account.landed.values(), *worked_on]


def _run(
    account: Account, signatures: Signatures, claim: RunInTree, with_output: bool
) -> ReportedRun:
    attestations = [_attestation(each) for each in _checked(signatures, claim)]
    attestors = (each.attestor for each in attestations if each.attestor)
    run, root = claim.run, claim.snapshot.project.root
    word = run.attestation.evidence if run.attestation and run.attested else Evidence()
    is_followed = run.followed and run.ending
    checks = run.verification.evidence.commands if run.verification else ()
    files = _attested_files(account, claim) if run.ending else []
    dropped = _not_made(account, claim) if run.ending else []
    return ReportedRun(
        obpi_id=claim.obpi_id,
        title=claim.title,
        outcome=run.ending or run.stage,
        commit=claim.commit if run.ending else None,
        attestation="another tool" if is_followed else word.attestation,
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
        checked_this_content=_was_checked_as_committed(claim),
        widened=run.widening,
        left_out=word.left_out,
    )


def _not_made(account: Account, claim: RunInTree) -> list[str]:
    """The run's files that the range leaves without its edit, from the top."""
    differing = set(account.differing())

    def is_dropped(path: str) -> bool:
        links = account.dropped_edits(path)
        if any(link.completion == claim.completion for link in links):
            return True
        return path not in differing and not account.has_taken(claim, path)

    return [account.whole.folder + path for path in filter(is_dropped, claim.edits)]


def _was_checked_as_committed(claim: RunInTree) -> bool | None:
    """Whether the checks ran on the content of the commit that completes the run."""
    verified, snapshot = claim.run.verified, claim.snapshot
    if not (claim.run.ending and verified and verified.content):
        return None
    own = own_files(snapshot.project, claim.run)
    names = (os.fsencode(snapshot.folder + path) for path in (*own.files, *own.folders))
    top = snapshot.objects.tree_of(claim.commit)
    return edited_tree(snapshot.objects, top, dict.fromkeys(names)) == verified.content


def _checked(signatures: Signatures, claim: RunInTree) -> list[CheckedAttestation]:
    """A report is still of use where ssh-keygen, or the first commit, is missing."""
    try:
        return signatures.checked(claim)
    except GzError as error:
        cause = error.message.removesuffix(".")
        doubt = Distrust("UNKNOWN_SIGNER", f"it cannot be checked here ({cause})")
        unchecked = signatures.attestations(claim)
        return [CheckedAttestation(each, doubt) for each in unchecked]


def _attestation(checked: CheckedAttestation) -> ReportedAttestation:
    word, doubt, use = checked.attestation.word, checked.doubt, checked.key_use
    return ReportedAttestation(
        attestor=word.attestor,
        second=checked.attestation.is_second,
        via=word.via,
        signer=word.signature.principal if word.signature else None,
        key=use.key.fingerprint if use else None,
        trusted=doubt is None,
        reason=doubt.reason if doubt else None,
        touched=use.touched if use and doubt is None else None,
    )


def _attested_files(account: Account, claim: RunInTree) -> list[ReportedFile]:
    whole = account.whole
    if claim.run.followed:
        return _as_changed(account, list(filter(claim.covers, account.differing())))
    if not claim.edits:
        # With no edits on record, its files are shown as the range leaves them.
        listed = claim.listed_paths.intersection(account.differing())
        return _as_changed(account, sorted(listed))
    return [
        ReportedFile(
            whole.folder + path,
            status_of(delta_of(edit)),
            edit.added if edit.patch else None,
            edit.removed if edit.patch else None,
            whole.is_guarded(path),
        )
        for path, edit in claim.edits.items()
    ]


def _unattested(account: Account, claims: list[RunInTree]) -> list[ReportedFile]:
    project = account.whole.after.project
    briefs = {claim.brief for claim in claims}
    # Another tool's run leaves links only for the files that are guarded.
    followed = [claim for claim in claims if claim.run.followed and claim.run.ending]

    def is_unattested(path: str) -> bool:
        if project.is_ledger(path) or is_cache(path):
            return False
        is_vouched_for = path in briefs or any(each.covers(path) for each in followed)
        if is_vouched_for and not account.whole.is_guarded(path):
            return False
        return not account.chains(path).tip_stands

    return _as_changed(account, sorted(filter(is_unattested, account.differing())))


def _as_changed(account: Account, paths: list[str]) -> list[ReportedFile]:
    """These files, from the start of the range to its tip."""
    whole = account.whole
    deltas = [Delta(account.held(path)[0], whole.after.version(path)) for path in paths]
    summaries = whole.trials.patch_summaries(deltas)
    return [
        ReportedFile(
            whole.folder + path,
            status_of(delta),
            summary.added if summary.hash else None,
            summary.removed if summary.hash else None,
            whole.is_guarded(path),
        )
        for path, delta, summary in zip(paths, deltas, summaries, strict=True)
    ]
