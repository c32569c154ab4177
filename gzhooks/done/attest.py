"""Records a human's attestation, signed if the signers file has their key.

A key may wait for a passphrase or a touch, so no lock is held while it signs.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from gzhooks.change.edits import delta_of
from gzhooks.config.layout import SIGNERS
from gzhooks.errors import GzError
from gzhooks.git.run import git_line
from gzhooks.hints import Hint
from gzhooks.ledger.evidence import require_edits
from gzhooks.pipeline.attestations import Attestation
from gzhooks.pipeline.commands import Attest, Content, ShowEvidence
from gzhooks.pipeline.events import (
    Edit,
    Evidence,
    Signature,
    SignedBrief,
    StageCompleted,
)
from gzhooks.pipeline.state import Run
from gzhooks.review.patch import is_here
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.work import Work, look
from gzhooks.signing.choice import ListedKey, Unsigned, choose_key, signers_on_trunks
from gzhooks.signing.editing import read_signers
from gzhooks.signing.keygen import Keygen
from gzhooks.signing.keys import read_key_use
from gzhooks.signing.own_key import KEY_SETTING
from gzhooks.signing.project import identify
from gzhooks.signing.signers import Signers
from gzhooks.signing.statement import signed_bytes, statement
from gzhooks.signing.trust import TIME_FORMAT, Trust
from gzhooks.text import listed


class Signer:
    def __init__(self, session: Session, chosen: ListedKey, trust: Trust) -> None:
        self._session, self._chosen, self._trust = session, chosen, trust
        self._key, self._principal = chosen.key, chosen.principal

    def __str__(self) -> str:
        return str(self._chosen)

    def sign(self, draft: Attestation, run: Run, edits: list[Edit]) -> Evidence:
        """The draft's word with its signature. It is never given back without one."""
        self._require_true_patches(draft.verification.id, edits)
        now = datetime.now(UTC).strftime(TIME_FORMAT)
        signature = Signature(
            self._trust.project, self._principal, now, self._brief_of(run)
        )
        self._session.tell(f"Signing as {self}")
        message = signed_bytes(statement(draft, signature, edits))
        sshsig = self._key.sign(self._trust.keygen, message)
        word = replace(
            draft.word,
            verification=draft.verification.payload_hash,
            signature=replace(signature, sshsig=sshsig),
        )
        # An audit is too late to learn that the key has expired.
        doubt = self._trust.doubt(replace(draft, word=word), edits)
        if doubt:
            raise GzError(
                "SIGNING_FAILED",
                f"Nothing is attested, as no audit would accept it: {doubt.reason}.",
                f"Correct your line in {SIGNERS}, or name another key in git's "
                f"{KEY_SETTING}.",
            )
        return word

    def has_signed(self, earlier: Attestation, run: Run, edits: list[Edit]) -> bool:
        """Whether signing again would add nothing to that attestation."""
        signature = earlier.word.signature
        if signature is None or signature.principal != self._principal:
            return False
        use = read_key_use(signature.sshsig)
        if use is None or use.key.fingerprint != self._key.fingerprint:
            return False
        is_current = signature.brief == self._brief_of(run)
        return is_current and self._trust.doubt(earlier, edits) is None

    def _brief_of(self, run: Run) -> SignedBrief | None:
        """A run vouches for a brief that is guarded, so the signature must bind it."""
        if run.brief is None:
            return None
        root, path = self._session.project.root, run.brief.path
        blob = git_line(root, "hash-object", "--", path)
        return SignedBrief(path, blob) if blob else None

    def _require_true_patches(self, obpi_id: str, edits: list[Edit]) -> None:
        """A human is shown the blobs, but a signature is carried by the hashes."""
        objects, trials = (
            self._session.repository.objects,
            self._session.repository.trials,
        )
        present = [edit for edit in edits if is_here(objects, delta_of(edit))]
        hashes = trials.patch_hashes([delta_of(edit) for edit in present])
        untrue = [
            edit.path
            for edit, found in zip(present, hashes, strict=True)
            if edit.patch != found
        ]
        if untrue:
            message = (
                "Nothing is attested, as the record gives another patch than the one "
                f"that is shown for {listed(untrue)}."
            )
            reopen = self._session.project.program.reopen(obpi_id)
            hint = Hint("Find out who edited the ledger. To start over:", reopen)
            raise GzError("STALE_ARTIFACT", message, hint)


def find_signer(session: Session) -> Signer | Unsigned:
    where, settings = session.repository.where, session.repository.settings
    chosen = choose_key(where.top, settings, _signers_files(session))
    if isinstance(chosen, Unsigned):
        return chosen
    project = identify(where.top, where.folder, "HEAD", chosen.signers)
    trust = Trust(Keygen(where.top, settings), chosen.signers, project)
    return Signer(session, chosen, trust)


def _signers_files(session: Session) -> Iterator[Signers]:
    """The work tree's, and then each trunk's."""
    yield read_signers(session.project)
    trunks = []
    # A run with a base of its own needs no trunk, so a missing one must not stop it.
    with suppress(GzError):
        trunks = session.repository.trunks()
    yield from signers_on_trunks(
        session.repository.objects, session.repository.where.folder, trunks
    )


def attestation_of(
    work: Work, attestor: str, text: str, via: str | None = None
) -> Attest:
    """The command that attests the verification which this work has."""
    verification = work.run.verification
    shown = verification.payload_hash if verification else None
    return Attest(work.content_to_attest(), attestor, text, shown, via, work.brief_hash)


def signed(work: Work, command: Attest, signer: Signer) -> Attest:
    """Add the signature. The rules speak first, so nothing is signed in vain."""
    events = work.session.preview(work.obpi_id, command)
    words = [each.evidence for each in events if isinstance(each, StageCompleted)]
    verification = work.run.verification
    if not (words and verification):
        return command  # It is a repeat, and will record no attestation.
    edits = list(require_edits(work.project, verification.evidence).values())
    word = signer.sign(Attestation(words[0], verification), work.run, edits)
    return replace(command, signed=word)


def attest(
    session: Session, obpi_id: str, attestor: str, text: str, signer: Signer | Unsigned
) -> Recorded:
    """Attest a run as it was verified, for `gz obpi attest`, which shows no review."""
    run = session.current(obpi_id).active
    if run is None:
        return session.record(obpi_id, Attest(Content(""), attestor, text))
    work = look(session, obpi_id, run)
    command = attestation_of(work, attestor, text)
    if isinstance(signer, Signer):
        command = signed(work, command, signer)
        # The key may have waited for its owner, while an agent went on working.
        command = replace(command, content=work.look_again().content_to_attest())
    return session.record(obpi_id, command)


def show_evidence(session: Session, obpi_id: str) -> tuple[Recorded, Work | None]:
    """Check that the run has evidence. In exception mode, that closes its ceremony."""
    run = session.current(obpi_id).active
    if run is None:
        return session.record(obpi_id, ShowEvidence(Content(""))), None
    work = look(session, obpi_id, run)
    recorded = session.record(obpi_id, ShowEvidence(work.content_to_attest()))
    return recorded, work.with_run(recorded.obpi.run or run)
