"""The ceremony: show the evidence, and take a human's word on it."""

from msgspec.structs import replace

from gzhooks.errors import GzError
from gzhooks.hints import Hint
from gzhooks.pipeline.attestations import Attestation
from gzhooks.pipeline.commands import Attest, Content, ShowEvidence, Shown
from gzhooks.pipeline.events import Evidence, StageCompleted
from gzhooks.runs.evidence import working_content
from gzhooks.runs.patch import edits_of
from gzhooks.runs.session import Recorded
from gzhooks.runs.signer import Signer
from gzhooks.runs.workspace import Workspace
from gzhooks.signing.choice import Unsigned


def hold_ceremony(workspace: Workspace, obpi_id: str) -> Recorded:
    return workspace.session.record(obpi_id, ShowEvidence(_content(workspace, obpi_id)))


def attest(
    workspace: Workspace,
    obpi_id: str,
    attestor: str,
    text: str,
    signer: Signer | Unsigned,
    *,
    shown: Shown | None = None,
    via: str | None = None,
) -> Recorded:
    command = Attest(_content(workspace, obpi_id), attestor, text, shown, via)
    if isinstance(signer, Signer):
        signed = _signed_word(workspace, obpi_id, command, signer)
        # The key may have waited for its owner, while an agent went on working.
        workspace.look_again()
        command = replace(command, content=_content(workspace, obpi_id), signed=signed)
    return workspace.session.record(obpi_id, command)


def _content(workspace: Workspace, obpi_id: str) -> Content:
    return working_content(workspace, workspace.session.current(obpi_id).active)


def _signed_word(
    workspace: Workspace, obpi_id: str, command: Attest, signer: Signer
) -> Evidence:
    """The rules speak first, so that nobody signs what would then be refused."""
    session = workspace.session
    events = session.preview(obpi_id, command)
    words = [each.evidence for each in events if isinstance(each, StageCompleted)]
    run = session.current(obpi_id).active
    if not (words and run and run.verification):
        # This is a repeat. Should the run have moved since, an empty word is refused.
        return Evidence()
    verified = run.verification.evidence
    if verified.change is None:
        message = f"0.1.0 verified {obpi_id}, and recorded no edits to sign."
        hint = Hint("Run:", workspace.project.program.verify(obpi_id))
        raise GzError("NOT_VERIFIED", message, hint)
    edits = list(edits_of(workspace.project, verified).values())
    return signer.sign(Attestation(words[0], run.verification), run, edits)
