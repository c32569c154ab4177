"""The ceremony: show the evidence, and take a human's word on it."""

from gzhooks.pipeline.commands import Attest, ShowEvidence, Shown
from gzhooks.runs.evidence import working_content
from gzhooks.runs.session import Recorded
from gzhooks.runs.workspace import Workspace


def hold_ceremony(workspace: Workspace, obpi_id: str) -> Recorded:
    session = workspace.session
    content = working_content(workspace, session.current(obpi_id).active)
    return session.record(obpi_id, ShowEvidence(content))


def attest(
    workspace: Workspace,
    obpi_id: str,
    attestor: str,
    text: str,
    shown: Shown | None = None,
) -> Recorded:
    session = workspace.session
    content = working_content(workspace, session.current(obpi_id).active)
    return session.record(obpi_id, Attest(content, attestor, text, shown))
