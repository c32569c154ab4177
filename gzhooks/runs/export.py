"""An OBPI's signed attestations, in a form that needs no gzhooks to check."""

from gzhooks.config.layout import Project
from gzhooks.ledger.evidence import require_edits
from gzhooks.pipeline.attestations import attestations_of, completions
from gzhooks.pipeline.history import History
from gzhooks.signing.statement import JsonObject, envelope, statement


def envelopes(project: Project, history: History) -> list[JsonObject]:
    """Oldest run first. An attestation that a reopening voided is left out."""
    runs = [run for _, run in completions(history)]
    if history.obpi.active:
        runs.append(history.obpi.active)
    found = []
    for run in runs:
        for attestation in attestations_of(run, history.entries):
            signature = attestation.word.signature
            if signature:
                edits = require_edits(project, attestation.verification.evidence)
                payload = statement(attestation, signature, edits.values())
                found.append(envelope(payload, signature))
    return found
