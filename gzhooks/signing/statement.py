"""The bytes that are signed: an in-toto Statement, in the encoding of DSSE.

They are rebuilt from the events for each check, so **their form can never change**.
That is why each field is named here, and no struct is encoded whole.
"""

import base64
from collections.abc import Iterable

from gzhooks.git.versions import SUBMODULE_MODE, blob_of, mode_of
from gzhooks.pipeline.attestations import Attestation
from gzhooks.pipeline.events import Check, Edit, Signature, canonical
from gzhooks.signing.keys import read_key_use

PAYLOAD_TYPE = "application/vnd.in-toto+json"
_STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
_PREDICATE_TYPE = "urn:gzhooks:attestation:v1"

JsonObject = dict[str, object]


def statement(
    attestation: Attestation, signature: Signature, edits: Iterable[Edit]
) -> bytes:
    word, verification = attestation.word, attestation.verification
    ordered = sorted(edits, key=lambda edit: edit.path)
    project, brief = signature.project, signature.brief
    predicate = {
        "project": {"firstCommit": project.first_commit, "folder": project.folder},
        "obpi": verification.id,
        "brief": brief and {"path": brief.path, "gitBlob": brief.blob},
        "verification": verification.payload_hash,
        "edits": [_edit(edit) for edit in ordered],
        "checks": [_check(check) for check in verification.evidence.commands],
        "leftOut": word.left_out,
        "attestor": {"name": word.attestor, "principal": signature.principal},
        "text": word.text,
        "via": word.via,
        "second": attestation.is_second,
        "time": signature.signed_at,
    }
    # A change that only deletes leaves no file, and a statement must have a subject.
    change = {"name": verification.id, "digest": {"sha256": word.change}}
    files = [_subject(project.folder, edit) for edit in ordered if edit.after]
    return canonical(
        {
            "_type": _STATEMENT_TYPE,
            "subject": [change, *files],
            "predicateType": _PREDICATE_TYPE,
            "predicate": predicate,
        }
    )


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


def _subject(folder: str, edit: Edit) -> JsonObject:
    kind = "gitCommit" if mode_of(edit.after) == SUBMODULE_MODE else "gitBlob"
    return {"name": folder + edit.path, "digest": {kind: blob_of(edit.after)}}


def signed_bytes(payload: bytes) -> bytes:
    """DSSE's pre-authentication encoding."""
    kind = PAYLOAD_TYPE.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def envelope(payload: bytes, signature: Signature) -> JsonObject:
    use = read_key_use(signature.sshsig)
    signed = {
        "keyid": use.key.fingerprint if use else "",
        "sig": base64.b64encode(signature.sshsig.encode()).decode(),
    }
    return {
        "payloadType": PAYLOAD_TYPE,
        "payload": base64.b64encode(payload).decode(),
        "signatures": [signed],
    }
