"""Records a human's attestation, signed if the signers file has their key.

A key may wait for a passphrase or a touch, so no lock is held while it signs.
Another person can add a second attestation to a run that is completed.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from gzhooks.change.edits import delta_of
from gzhooks.change.runs import history_in
from gzhooks.change.snapshots import snapshot_at
from gzhooks.errors import GzError
from gzhooks.flags.render import describe_warnings
from gzhooks.git.run import git_line, head_and_branch
from gzhooks.hints import Hint
from gzhooks.ledger.evidence import require_edits
from gzhooks.paragraphs import as_text
from gzhooks.pipeline.commands import Attest, AttestSecond, Content, ShowEvidence
from gzhooks.pipeline.decide import require_ended, require_human
from gzhooks.pipeline.events import (
    Edit,
    Evidence,
    Flag,
    Signature,
    SignedBrief,
    StageCompleted,
)
from gzhooks.pipeline.history import Attestation, attestations_of, completions
from gzhooks.pipeline.state import Run
from gzhooks.project.layout import SIGNERS
from gzhooks.review.patch import completed_run, showable_change
from gzhooks.runs.baseline import trunk_baseline
from gzhooks.runs.inspection import Inspection
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.work import Work, read_work
from gzhooks.signing.own_key import (
    KEY_SETTING,
    ListedKey,
    Unsigned,
    choose_key,
    signers_on_trunks,
)
from gzhooks.signing.signers import Signers, identify, read_signers
from gzhooks.signing.ssh import Keygen, read_key_use
from gzhooks.signing.statement import (
    TIME_FORMAT,
    SignatureChecker,
    signed_bytes,
    statement,
)
from gzhooks.text import listed


class Signer:
    """Signs attestations with the actor's key."""

    def __init__(
        self, session: Session, chosen: ListedKey, checker: SignatureChecker
    ) -> None:
        self._session, self._chosen, self._checker = session, chosen, checker
        self._key, self._principal = chosen.key, chosen.principal

    def __str__(self) -> str:
        return str(self._chosen)

    def sign(self, draft: Attestation, run: Run, edits: list[Edit]) -> Evidence:
        """The draft's evidence with a signature. Raises if no audit would accept it."""
        self._require_true_patches(draft.verification.id, edits)
        now = datetime.now(UTC).strftime(TIME_FORMAT)
        brief = self._brief_of(run)
        signature = Signature(self._checker.project, self._principal, now, brief)
        self._session.tell(f"Signing as {self}")
        message = signed_bytes(statement(draft, signature, edits))
        sshsig = self._key.sign(self._checker.keygen, message)
        evidence = replace(
            draft.evidence,
            verification=draft.verification.payload_hash,
            signature=replace(signature, sshsig=sshsig),
        )
        # An audit is too late to learn that the key has expired.
        problem = self._checker.problem_with(replace(draft, evidence=evidence), edits)
        if problem:
            raise GzError(
                "SIGNING_FAILED",
                f"Nothing is attested, as no audit would accept it: {problem.reason}.",
                f"Correct your line in {SIGNERS}, or name another key in git's "
                f"{KEY_SETTING}.",
            )
        return evidence

    def has_signed(self, earlier: Attestation, run: Run, edits: list[Edit]) -> bool:
        """Whether this key has validly signed that attestation, with the same brief."""
        signature = earlier.evidence.signature
        if signature is None or signature.principal != self._principal:
            return False
        use = read_key_use(signature.sshsig)
        if use is None or use.key.fingerprint != self._key.fingerprint:
            return False
        is_current = signature.brief == self._brief_of(run)
        return is_current and self._checker.problem_with(earlier, edits) is None

    def _brief_of(self, run: Run) -> SignedBrief | None:
        """The brief's path and blob, which are signed since a run vouches for them."""
        if run.brief is None:
            return None
        root, path = self._session.project.root, run.brief.path
        blob = git_line(root, "hash-object", "--", path)
        return SignedBrief(path, blob) if blob else None

    def _require_true_patches(self, obpi_id: str, edits: list[Edit]) -> None:
        """Refuse edits whose recorded patch hash is not that of their blobs.

        A human is shown the blobs, but after a rebase the hashes carry the signature.
        """
        repository = self._session.repository
        objects = repository.objects
        here = [edit for edit in edits if objects.has_versions(delta_of(edit))]
        hashes = repository.trials.patch_hashes([delta_of(edit) for edit in here])
        pairs = zip(here, hashes, strict=True)
        untrue = [edit.path for edit, found in pairs if edit.patch != found]
        if untrue:
            message = (
                "Nothing is attested, as the record gives another patch than the one "
                f"that is shown for {listed(untrue)}."
            )
            reopen = self._session.project.program.reopen(obpi_id)
            hint = Hint("Find out who edited the ledger. To start over:", reopen)
            raise GzError("STALE_ARTIFACT", message, hint)


def find_signer(session: Session) -> Signer | Unsigned:
    """The actor's signer, or why their attestation will be unsigned."""
    where, settings = session.repository.where, session.repository.settings
    chosen = choose_key(where.top, settings, _signers_files(session))
    if isinstance(chosen, Unsigned):
        return chosen
    project = identify(where.top, where.folder, "HEAD", chosen.signers)
    checker = SignatureChecker(Keygen(where.top, settings), chosen.signers, project)
    return Signer(session, chosen, checker)


def _signers_files(session: Session) -> Iterator[Signers]:
    """The work tree's signers file, and then each trunk's."""
    yield read_signers(session.project)
    repository, trunks = session.repository, []
    # A run with a base of its own needs no trunk, so a missing one must not stop it.
    with suppress(GzError):
        trunks = repository.trunks()
    yield from signers_on_trunks(repository.objects, repository.where.folder, trunks)


# The first attestation


def attest(
    session: Session, obpi_id: str, attestor: str, text: str, signer: Signer | Unsigned
) -> Recorded:
    """Attest a run as it was verified, for `gz obpi attest`.

    That shows no review. But it does show the warnings, which the attestation records.
    """
    run = session.current(obpi_id).active
    if run is None:
        return session.record(obpi_id, Attest(Content(""), attestor, text))
    work = read_work(session, obpi_id, run)
    flags = Inspection(work).flags if run.awaits_attestation else []
    warnings = [flag for flag in flags if flag.is_warning]
    if warnings:
        session.tell(as_text(describe_warnings(warnings)))
    command = attest_command(work, attestor, text, warnings)
    if isinstance(signer, Signer):
        command = signed(work, command, signer)
        # The key may have waited for its owner, while an agent went on working.
        command = replace(command, content=work.read_again().content_to_attest())
    return session.record(obpi_id, command)


def show_evidence(session: Session, obpi_id: str) -> tuple[Recorded, Work | None]:
    """Check that the run has evidence. In exception mode, that takes it to `sync`."""
    run = session.current(obpi_id).active
    if run is None:
        return session.record(obpi_id, ShowEvidence(Content(""))), None
    work = read_work(session, obpi_id, run)
    recorded = session.record(obpi_id, ShowEvidence(work.content_to_attest()))
    return recorded, work.with_run(recorded.obpi.run or run)


def attest_command(
    work: Work, attestor: str, text: str, warnings: list[Flag]
) -> Attest:
    """The command that attests this work's verification, shown with these warnings."""
    verification = work.run.verification
    return Attest(
        work.content_to_attest(),
        attestor,
        text,
        verification=verification.payload_hash if verification else None,
        brief=work.brief_hash,
        warnings=tuple(_as_recorded(work, flag) for flag in warnings),
    )


def _as_recorded(work: Work, warning: Flag) -> Flag:
    """The warning for the ledger, which must not quote a file that stays private."""
    if warning.path in work.other_files:
        return replace(warning.bare, message="In an uncommitted file outside the scope")
    return warning.bare


def signed(work: Work, command: Attest, signer: Signer) -> Attest:
    """The command with its signature. If the rules refuse it, nothing is signed."""
    events = work.session.preview(work.obpi_id, command)
    drafts = [each.evidence for each in events if isinstance(each, StageCompleted)]
    verification = work.run.verification
    if not (drafts and verification):
        return command  # It is a repeat, and will record no attestation.
    edits = _edits(work.session, verification.evidence)
    evidence = signer.sign(Attestation(drafts[0], verification), work.run, edits)
    return replace(command, signed=evidence)


def _edits(session: Session, evidence: Evidence) -> list[Edit]:
    return list(require_edits(session.project, evidence).values())


# A second attestation


class SecondAttestor:
    """A person who adds a second attestation to an OBPI's completed runs."""

    def __init__(self, session: Session, obpi_id: str, attestor: str) -> None:
        self._session, self._obpi_id, self._attestor = session, obpi_id, attestor
        self._program = session.project.program
        require_human(session.actor, obpi_id, self._program)
        require_ended(session.current(obpi_id), self._program)
        self.signer = find_signer(session)

    def attest(self, change: str | None, text: str) -> tuple[Recorded, list[Edit]]:
        """Attest the run that `change` picks, or the last. Also returns its edits."""
        session, obpi_id = self._session, self._obpi_id
        completion, run = completed_run(session, obpi_id, change)
        attested = run.attested
        if not (attested and attested.change and run.verification):
            raise self._refusal(f"{obpi_id} was completed with no edits on record.")
        edits = _edits(session, attested)
        earlier = self._earlier_attestation(run)
        if earlier:
            return Recorded(session.current(obpi_id), [], earlier.event_id), edits

        _, lacking = showable_change(session, completion, run)
        if lacking:
            raise self._refusal(
                "This clone cannot show you what was attested, as it was rebased or "
                f"squashed away: {listed(lacking)}."
            )
        evidence = Evidence(
            attestation="human",
            attestor=self._attestor,
            text=text,
            digest=attested.digest,
            change=attested.change,
            verification=run.verification.payload_hash,
        )
        # Nobody should be asked to sign what the ledger would then refuse.
        session.preview(obpi_id, AttestSecond(evidence))
        if isinstance(self.signer, Signer):
            draft = Attestation(evidence, run.verification, is_second=True)
            evidence = self.signer.sign(draft, run, edits)
        return session.record(obpi_id, AttestSecond(evidence)), edits

    def changes_left(self) -> list[str]:
        """The OBPI's changes on this branch that this person has not attested."""
        merged = self._merged_completions()
        return [
            run.attested.change
            for event, run in completions(self._session.history(self._obpi_id))
            if event.payload_hash not in merged
            and run.attested
            and run.attested.change
            and not self._earlier_attestation(run)
        ]

    def _earlier_attestation(self, run: Run) -> Attestation | None:
        """This person's attestation of the run. With a key, only a valid signed one."""
        entries = self._session.history(self._obpi_id).entries
        earlier, signer = attestations_of(run, entries), self.signer
        if not earlier:
            return None
        if isinstance(signer, Unsigned):
            name = self._attestor.lower()
            own = (
                each for each in earlier if str(each.evidence.attestor).lower() == name
            )
        else:
            edits = _edits(self._session, run.attested or Evidence())
            own = (each for each in earlier if signer.has_signed(each, run, edits))
        return next(own, None)

    def _merged_completions(self) -> set[str]:
        """The hashes of the completions that the trunk has. On a trunk, that is all."""
        repository = self._session.repository
        snapshots = [snapshot_at(repository, commit) for commit in self._merge_bases()]
        histories = [history_in(snapshot, self._obpi_id) for snapshot in snapshots]
        histories = histories or [self._session.history(self._obpi_id)]
        return {
            event.payload_hash for each in histories for event, _ in completions(each)
        }

    def _merge_bases(self) -> list[str]:
        head, branch = head_and_branch(self._session.project.root)
        baseline = trunk_baseline(self._session, head, branch) if head else None
        return baseline.bases if baseline else []

    def _refusal(self, message: str) -> GzError:
        """The refusal for a run that cannot be attested a second time."""
        advice = (
            "One person must first attest the branch's whole change in a new run. "
            "Another can then add theirs to that:"
        )
        base = next(iter(self._merge_bases()), "REF")
        hint = Hint(advice, self._program.done(base=base, afresh=True))
        return GzError("NOT_VERIFIED", message, hint)
