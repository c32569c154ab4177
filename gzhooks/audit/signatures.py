"""Checks the signatures of a range's runs, against the signers file at its base."""

from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from gzhooks.change.account import Account
from gzhooks.change.claims import RunInTree
from gzhooks.change.excuses import Excuse
from gzhooks.change.ledgers import history_in
from gzhooks.config.layout import SIGNERS
from gzhooks.git.identity import git_settings
from gzhooks.pipeline.attestations import Attestation, attestations_of
from gzhooks.pipeline.events import Entry, SignedBrief
from gzhooks.signing.keygen import Keygen
from gzhooks.signing.keys import KeyUse, read_key_use
from gzhooks.signing.project import identify
from gzhooks.signing.signers import Signers
from gzhooks.signing.trust import NOT_SIGNED, Distrust, Trust


class CheckedAttestation(Struct, frozen=True):
    attestation: Attestation
    # None if its signature counts.
    doubt: Distrust | None

    @property
    def key_use(self) -> KeyUse | None:
        signature = self.attestation.word.signature
        return read_key_use(signature.sshsig) if signature else None


class Signatures:
    """Each is verified once, however many files and questions depend on it."""

    def __init__(self, account: Account, base: str | None) -> None:
        self._whole, self._base = account.whole, base
        self._entries: dict[str, tuple[Entry, ...]] = {}
        # By the hash of the event of the run's ceremony.
        self._checked: dict[str, list[CheckedAttestation]] = {}

    def attestations(self, claim: RunInTree) -> list[Attestation]:
        """A reviewer's comes in a later commit than the run, so the tip is asked."""
        obpi_id = claim.obpi_id
        if obpi_id not in self._entries:
            self._entries[obpi_id] = history_in(self._whole.after, obpi_id).entries
        return attestations_of(claim.run, self._entries[obpi_id])

    def checked(self, claim: RunInTree) -> list[CheckedAttestation]:
        if claim.run.attestation is None:
            return []
        key = claim.run.attestation.payload_hash
        if key not in self._checked:
            self._checked[key] = [
                CheckedAttestation(each, self._doubt(each, claim))
                for each in self.attestations(claim)
            ]
        return self._checked[key]

    def people(self, claim: RunInTree, brief: SignedBrief | None = None) -> int:
        """How many people signed the run, with this brief if one is given."""
        signed = []
        for each in self.checked(claim):
            signature, use = each.attestation.word.signature, each.key_use
            if each.doubt or not (signature and use):
                continue
            if brief in (None, signature.brief):
                signed.append((signature.principal, use.key.fingerprint))
        return self._signers.count_people(signed)

    def _doubt(self, attestation: Attestation, claim: RunInTree) -> Distrust | None:
        if attestation.word.signature is None:
            return NOT_SIGNED
        if not self._signers.exists:
            return Distrust("UNKNOWN_SIGNER", f"the range has no base with {SIGNERS}")
        return self._trust.doubt(attestation, claim.edits.values())

    @cached_property
    def _signers(self) -> Signers:
        at_base = self._whole.snapshot_at(self._base) if self._base else None
        return Signers(at_base.read(SIGNERS) if at_base else None)

    @cached_property
    def _trust(self) -> Trust:
        top, folder = self._whole.objects.folder, self._whole.folder
        project = identify(top, folder, str(self._base), self._signers)
        return Trust(Keygen(top, git_settings(top)), self._signers, project)


def signer_changes(account: Account) -> Iterator[Excuse]:
    """Each line that the range adds to the signers file, or removes.

    The range is taken whole, since a merge can bring an old file back unseen.
    """
    whole = account.whole
    if SIGNERS not in whole.changes:
        return
    were, now = (
        [str(entry) for entry in Signers(snapshot.read(SIGNERS)).entries]
        for snapshot in (whole.before[0], whole.after)
    )
    added = [f"adds {entry}" for entry in now if entry not in were]
    removed = [f"removes {entry}" for entry in were if entry not in now]
    moves = account.tally.moves.get(SIGNERS)
    commit = moves[-1].commit if moves else whole.commit.id
    path = whole.folder + SIGNERS
    for difference in [*added, *removed] or ["changes"]:
        yield Excuse(commit, "signers", f"{path} {difference}", (path,))
