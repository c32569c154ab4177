"""The ceremony: show the evidence, and take a human's word on it."""

from gzhooks.errors import GzError
from gzhooks.hints import Hint
from gzhooks.pipeline.commands import Attest, ShowEvidence
from gzhooks.runs.evidence import working_content
from gzhooks.runs.session import Recorded, Session
from gzhooks.text import listed


def hold_ceremony(session: Session, obpi_id: str) -> Recorded:
    content = working_content(session.project, session.current(obpi_id).active)
    return session.record(obpi_id, ShowEvidence(content))


def attest(
    session: Session, obpi_id: str, attestor: str, text: str, shown: str | None = None
) -> Recorded:
    """`shown` is the digest that the human saw.

    An agent may have verified more since.
    """
    content = working_content(session.project, session.current(obpi_id).active)
    if shown and shown != content.digest:
        files = listed(content.differs) or "files in scope"
        hint = Hint("To look again:", session.project.program.done(obpi_id))
        raise GzError(
            "STALE_ARTIFACT", f"Changed while you were reading: {files}.", hint
        )
    return session.record(obpi_id, Attest(content, attestor, text))
