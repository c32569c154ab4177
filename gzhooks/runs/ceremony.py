"""The ceremony: show the evidence, and take a human's word on it."""

from gzhooks.config.layout import Project
from gzhooks.errors import GzError, then_run
from gzhooks.pipeline.commands import Attest, ShowEvidence
from gzhooks.runs.evidence import working_content
from gzhooks.runs.lookup import current
from gzhooks.runs.record import Recorded, Tell, record
from gzhooks.text import listed


def hold_ceremony(project: Project, obpi_id: str, tell: Tell) -> Recorded:
    return record(
        project,
        obpi_id,
        ShowEvidence(working_content(project, current(project, obpi_id).active)),
        tell,
    )


def attest(
    project: Project,
    obpi_id: str,
    attestor: str,
    text: str,
    tell: Tell,
    shown: str | None = None,
) -> Recorded:
    """`shown` is the digest that the human saw: an agent may have verified other content since."""
    content = working_content(project, current(project, obpi_id).active)
    if shown and shown != content.digest:
        message = f"Changed while you were reading: {listed(content.differs) or 'files in scope'}."
        raise GzError(
            "STALE_ARTIFACT",
            message,
            then_run("To look again:", f"{project.program} done {obpi_id}"),
        )
    return record(project, obpi_id, Attest(content, attestor, text), tell)
