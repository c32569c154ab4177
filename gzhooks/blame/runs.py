"""Who stands behind the runs that a file's lines come from."""

from msgspec import Struct

from gzhooks.audit.signatures import ReportedAttestation, Signatures
from gzhooks.blame.past import Past
from gzhooks.change.runs import RunInTree
from gzhooks.pipeline.events import AgentAtWork, Check, Evidence, Flag


class BlamedRun(Struct, frozen=True):
    """One completed run. An OBPI that was reopened has several."""

    obpi_id: str
    # The hash of its edits, if it has any on record.
    change: str | None
    attestations: list[ReportedAttestation]
    agents: tuple[AgentAtWork, ...]
    checks: tuple[Check, ...]
    # Those that its attestor was shown.
    warnings: tuple[Flag, ...]
    # Why a human attested it although checks failed.
    despite: str | None

    @property
    def attestors(self) -> list[str]:
        names = (each.attestor for each in self.attestations if each.attestor)
        return list(dict.fromkeys(names))

    @property
    def signatures(self) -> list[ReportedAttestation]:
        return [each for each in self.attestations if each.signer is not None]


def describe_runs(past: Past, runs: list[RunInTree]) -> dict[RunInTree, BlamedRun]:
    """The facts of each run. Its signatures meet the signers file at the tip."""
    signatures = Signatures(past.commit(past.tip), past.tip)
    described = {}
    for run in dict.fromkeys(runs):
        state, verified = run.state, run.attested or Evidence()
        shown = state.attestation.evidence.warnings if state.attestation else ()
        described[run] = BlamedRun(
            obpi_id=run.obpi_id,
            change=verified.change,
            attestations=signatures.reported(run),
            agents=state.agents,
            checks=verified.commands,
            warnings=shown,
            despite=state.despite,
        )
    return described
