"""A second attestation: another person's word on a run that is completed."""

from gzhooks.change.ledgers import history_in
from gzhooks.change.snapshots import snapshot_at
from gzhooks.done.attest import Signer, find_signer
from gzhooks.errors import GzError
from gzhooks.git.run import head_and_branch
from gzhooks.hints import Hint
from gzhooks.ledger.evidence import require_edits
from gzhooks.pipeline.attestations import Attestation, attestations_of, completions
from gzhooks.pipeline.commands import AttestSecond
from gzhooks.pipeline.events import Edit, Evidence
from gzhooks.pipeline.refusals import require_ended, require_human
from gzhooks.pipeline.state import Run
from gzhooks.review.patch import completed_run, showable_change
from gzhooks.runs.baseline import trunk_baseline
from gzhooks.runs.session import Recorded, Session
from gzhooks.signing.choice import Unsigned
from gzhooks.text import listed


class Seconder:
    """One person, who adds their word to an OBPI's runs."""

    def __init__(self, session: Session, obpi_id: str, attestor: str) -> None:
        self._session = session
        self._obpi_id, self._attestor = obpi_id, attestor
        self._program = session.project.program
        require_human(self._session.actor, obpi_id, self._program)
        require_ended(self._session.current(obpi_id), self._program)
        self.signer = find_signer(session)

    def attest(self, change: str | None, text: str) -> tuple[Recorded, list[Edit]]:
        """Attest the run that `change` picks, or the last. Also gives its edits."""
        session, obpi_id = self._session, self._obpi_id
        completion, run = completed_run(session, obpi_id, change)
        attested = run.attested
        if not (attested and attested.change and run.verification):
            raise self._afresh(f"{obpi_id} was completed with no edits on record.")
        edits = self._edits(run)
        earlier = self._earlier_word(run)
        if earlier:
            return Recorded(session.current(obpi_id), [], earlier.event_id), edits

        _, lacking = showable_change(self._session, completion, run)
        if lacking:
            raise self._afresh(
                "This clone cannot show you what was attested, as it was rebased or "
                f"squashed away: {listed(lacking)}."
            )
        word = Evidence(
            attestation="human",
            attestor=self._attestor,
            text=text,
            digest=attested.digest,
            change=attested.change,
            verification=run.verification.payload_hash,
        )
        # Nobody should be asked to sign what the ledger would then refuse.
        session.preview(obpi_id, AttestSecond(word))
        if isinstance(self.signer, Signer):
            draft = Attestation(word, run.verification, is_second=True)
            word = self.signer.sign(draft, run, edits)
        return session.record(obpi_id, AttestSecond(word)), edits

    def changes_left(self) -> list[str]:
        """Those of the OBPI's runs on this branch that lack this person's word."""
        merged = self._merged_completions()
        return [
            run.attested.change
            for event, run in completions(self._session.history(self._obpi_id))
            if event.payload_hash not in merged
            and run.attested
            and run.attested.change
            and not self._earlier_word(run)
        ]

    def _earlier_word(self, run: Run) -> Attestation | None:
        """With a key, only a signature that still counts makes this a repeat."""
        entries = self._session.history(self._obpi_id).entries
        earlier, signer = attestations_of(run, entries), self.signer
        if not earlier:
            return None
        if isinstance(signer, Unsigned):
            name = self._attestor.lower()
            own = (each for each in earlier if str(each.word.attestor).lower() == name)
        else:
            edits = self._edits(run)
            own = (each for each in earlier if signer.has_signed(each, run, edits))
        return next(own, None)

    def _edits(self, run: Run) -> list[Edit]:
        attested = run.attested or Evidence()
        return list(require_edits(self._session.project, attested).values())

    def _merged_completions(self) -> set[str]:
        """The completions that the trunk has. On the trunk itself, that is all."""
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

    def _afresh(self, message: str) -> GzError:
        advice = (
            "One person must first attest the branch's whole change in a new run. "
            "Another can then add theirs to that:"
        )
        base = next(iter(self._merge_bases()), "REF")
        hint = Hint(advice, self._program.done(base=base, afresh=True))
        return GzError("NOT_VERIFIED", message, hint)
