"""Whether a signature counts: for this project, by a key in this signers file."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from gzhooks.config.layout import SIGNERS
from gzhooks.pipeline.attestations import Attestation
from gzhooks.pipeline.events import Edit, ProjectIdentity, Signature
from gzhooks.signing.keygen import Keygen
from gzhooks.signing.keys import read_key_use
from gzhooks.signing.signers import Signers
from gzhooks.signing.statement import signed_bytes, statement
from gzhooks.text import one_line

TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"


class Distrust(NamedTuple):
    code: Literal["NOT_SIGNED", "UNKNOWN_SIGNER", "BAD_SIGNATURE"]
    # A clause, such as "it is not signed".
    reason: str


NOT_SIGNED = Distrust("NOT_SIGNED", "it is not signed")
_DAMAGED = Distrust("BAD_SIGNATURE", "its signature is damaged")
_MISMATCH = Distrust(
    "BAD_SIGNATURE", "its signature is not for this record, which was edited or moved"
)


class Trust(NamedTuple):
    keygen: Keygen
    signers: Signers
    project: ProjectIdentity

    def doubt(self, attestation: Attestation, edits: Iterable[Edit]) -> Distrust | None:
        """None if the signature counts. This starts ssh-keygen at most once."""
        signature = attestation.word.signature
        if signature is None:
            return NOT_SIGNED
        use, time = read_key_use(signature.sshsig), _time_of(signature)
        if use is None or time is None or not signature.principal.isprintable():
            return _DAMAGED
        fingerprint, principal = use.key.fingerprint, signature.principal
        entries = self.signers.entries_for(fingerprint, use.key.is_certificate)
        if not any(entry.admits(principal) for entry in entries):
            reason = f"{SIGNERS} does not list the key {fingerprint} for {principal}"
            return Distrust("UNKNOWN_SIGNER", one_line(reason))
        if signature.project != self.project:
            return Distrust("BAD_SIGNATURE", "it was signed for another project")

        message = signed_bytes(statement(attestation, signature, edits))
        said = self.keygen.objection(
            message, signature.sshsig, self.signers.text, principal, time
        )
        if said is None:
            return None
        if "Signature verification failed" in said:
            return _MISMATCH
        reason = f"the signing program does not accept it as {principal}'s"
        return Distrust("UNKNOWN_SIGNER", f"{reason} ({said})" if said else reason)


def _time_of(signature: Signature) -> datetime | None:
    try:
        return datetime.strptime(signature.signed_at, TIME_FORMAT).replace(tzinfo=UTC)
    except ValueError:
        return None
