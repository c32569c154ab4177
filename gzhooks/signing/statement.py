"""The bytes that are signed, and whether a signature of them counts.

They are an in-toto Statement, in the encoding of DSSE. They are rebuilt from the events
for each check, so **their form can never change**. That is why each field is named
here, and no struct is encoded whole.
"""

import base64
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from gzhooks.git.versions import SUBMODULE_MODE, blob_of, mode_of
from gzhooks.ledger.evidence import require_edits
from gzhooks.pipeline.events import (
    Check,
    Edit,
    Flag,
    ProjectIdentity,
    Signature,
    canonical,
)
from gzhooks.pipeline.history import Attestation, History, attestations_of, completions
from gzhooks.project.layout import SIGNERS, Project
from gzhooks.signing.signers import Signers
from gzhooks.signing.ssh import Keygen, read_key_use
from gzhooks.text import one_line

TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"
_PAYLOAD_TYPE = "application/vnd.in-toto+json"
_STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
_PREDICATE_TYPE = "urn:gzhooks:attestation:v1"

JsonObject = dict[str, object]


class SignatureProblem(NamedTuple):
    """Why a signature does not count."""

    code: Literal["NOT_SIGNED", "UNKNOWN_SIGNER", "BAD_SIGNATURE"]
    # A clause, such as "it is not signed".
    reason: str


NOT_SIGNED = SignatureProblem("NOT_SIGNED", "it is not signed")
_DAMAGED = SignatureProblem("BAD_SIGNATURE", "its signature is damaged")
_OTHER_PROJECT = SignatureProblem("BAD_SIGNATURE", "it was signed for another project")
_MISMATCH = SignatureProblem(
    "BAD_SIGNATURE", "its signature is not for this record, which was edited or moved"
)


def statement(
    attestation: Attestation, signature: Signature, edits: Iterable[Edit]
) -> bytes:
    """The in-toto Statement of an attestation, as canonical JSON."""
    attested, verification = attestation.evidence, attestation.verification
    ordered = sorted(edits, key=lambda edit: edit.path)
    project, brief = signature.project, signature.brief
    predicate = {
        "project": {"firstCommit": project.first_commit, "folder": project.folder},
        "obpi": verification.id,
        "brief": brief and {"path": brief.path, "gitBlob": brief.blob},
        "verification": verification.payload_hash,
        "edits": [_edit(edit) for edit in ordered],
        "checks": [_check(check) for check in verification.evidence.commands],
        "leftOut": attested.left_out,
        "attestor": {"name": attested.attestor, "principal": signature.principal},
        "text": attested.text,
        "via": attested.via,
        "second": attestation.is_second,
        "time": signature.signed_at,
    }
    # Without these keys, the statement is the one that earlier releases signed.
    if attested.warnings:
        predicate["warnings"] = [_warning(flag) for flag in attested.warnings]
    if attested.despite:
        predicate["despite"] = attested.despite
    # A change that only deletes leaves no file, and a statement must have a subject.
    change = {"name": verification.id, "digest": {"sha256": attested.change}}
    files = [_subject(project.folder, edit) for edit in ordered if edit.after]
    return canonical(
        {
            "_type": _STATEMENT_TYPE,
            "subject": [change, *files],
            "predicateType": _PREDICATE_TYPE,
            "predicate": predicate,
        }
    )


def signed_bytes(payload: bytes) -> bytes:
    """What ssh-keygen signs for a statement: DSSE's pre-authentication encoding."""
    kind = _PAYLOAD_TYPE.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def envelopes(project: Project, history: History) -> list[JsonObject]:
    """The OBPI's signed attestations as DSSE envelopes, for other tools to check.

    The oldest run comes first. An attestation that a reopening voided is left out.
    """
    runs = [run for _, run in completions(history)]
    if history.obpi.active:
        runs.append(history.obpi.active)
    found = []
    for run in runs:
        for attestation in attestations_of(run, history.entries):
            signature = attestation.evidence.signature
            if signature:
                edits = require_edits(project, attestation.verification.evidence)
                payload = statement(attestation, signature, edits.values())
                found.append(_envelope(payload, signature))
    return found


class SignatureChecker(NamedTuple):
    """Checks that signatures are for this project, by a key in this signers file."""

    keygen: Keygen
    signers: Signers
    project: ProjectIdentity

    def problem_with(
        self, attestation: Attestation, edits: Iterable[Edit]
    ) -> SignatureProblem | None:
        """Why the signature does not count, or None. Starts ssh-keygen at most once."""
        signature = attestation.evidence.signature
        if signature is None:
            return NOT_SIGNED
        use, time = read_key_use(signature.sshsig), _time_of(signature)
        if use is None or time is None or not signature.principal.isprintable():
            return _DAMAGED
        fingerprint, principal = use.key.fingerprint, signature.principal
        entries = self.signers.entries_for(fingerprint, use.key.is_certificate)
        if not any(entry.admits(principal) for entry in entries):
            reason = f"{SIGNERS} does not list the key {fingerprint} for {principal}"
            return SignatureProblem("UNKNOWN_SIGNER", one_line(reason))
        if signature.project != self.project:
            return _OTHER_PROJECT

        message = signed_bytes(statement(attestation, signature, edits))
        said = self.keygen.rejection(
            message, signature.sshsig, self.signers.text, principal, time
        )
        if said is None:
            return None
        if "Signature verification failed" in said:
            return _MISMATCH
        reason = f"the signing program does not accept it as {principal}'s"
        if said:
            reason += f" ({said})"
        return SignatureProblem("UNKNOWN_SIGNER", reason)


def _envelope(payload: bytes, signature: Signature) -> JsonObject:
    """The DSSE envelope in which other tools take a signed statement."""
    use = read_key_use(signature.sshsig)
    signed = {
        "keyid": use.key.fingerprint if use else "",
        "sig": base64.b64encode(signature.sshsig.encode()).decode(),
    }
    return {
        "payloadType": _PAYLOAD_TYPE,
        "payload": base64.b64encode(payload).decode(),
        "signatures": [signed],
    }


def _edit(edit: Edit) -> JsonObject:
    return {
        "path": edit.path,
        "before": edit.before,
        "after": edit.after,
        "patch": edit.patch,
        "wholePatch": edit.whole_patch,
        "earlierPatch": edit.earlier_patch,
        "added": edit.added,
        "removed": edit.removed,
    }


def _check(check: Check) -> JsonObject:
    return {
        "command": check.command,
        "exitCode": check.exit_code,
        "outputSha256": check.output_sha256,
    }


def _warning(flag: Flag) -> JsonObject:
    return {
        "kind": flag.kind,
        "path": flag.path,
        "line": flag.line,
        "message": flag.message,
    }


def _subject(folder: str, edit: Edit) -> JsonObject:
    kind = "gitCommit" if mode_of(edit.after) == SUBMODULE_MODE else "gitBlob"
    return {"name": folder + edit.path, "digest": {kind: blob_of(edit.after)}}


def _time_of(signature: Signature) -> datetime | None:
    try:
        return datetime.strptime(signature.signed_at, TIME_FORMAT).replace(tzinfo=UTC)
    except ValueError:
        return None
