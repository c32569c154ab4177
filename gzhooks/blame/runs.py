"""The attestors, agents, checks and warnings of the runs that `gz blame` names."""

from msgspec import Struct

from gzhooks.audit.signatures import ReportedAttestation, attestors_of
from gzhooks.blame.past import Past
from gzhooks.change.runs import RunInTree
from gzhooks.pipeline.events import AgentAtWork, Check, Evidence, Flag


class BlamedRun(Struct, frozen=True):
    """One completed run. An OBPI that was reopened has several."""

    obpi_id: str
    # The hash of the event that completes it, unless that is another tool's row.
    completion: str | None
    # The hash of its edits, if it has any on record.
    change: str | None
    # Its brief's path, from the top.
    brief: str | None
    # Whether another tool drove it.
    is_followed: bool
    attestations: tuple[ReportedAttestation, ...]
    agents: tuple[AgentAtWork, ...]
    checks: tuple[Check, ...]
    # Those that its attestor was shown.
    warnings: tuple[Flag, ...]
    # Why a human attested it although checks failed.
    despite: str | None

    @property
    def attestors(self) -> list[str]:
        return attestors_of(self.attestations)

    @property
    def signatures(self) -> list[ReportedAttestation]:
        return [each for each in self.attestations if each.signer is not None]


def describe_run(past: Past, run: RunInTree) -> BlamedRun:
    """The run's facts. Its signatures are checked against the tip's signers file."""
    state, verified = run.state, run.attested or Evidence()
    return BlamedRun(
        obpi_id=run.obpi_id,
        completion=run.completion,
        change=verified.change,
        brief=run.brief and past.folder + run.brief,
        is_followed=state.followed,
        attestations=tuple(past.signatures.reported(run)),
        agents=state.agents,
        checks=verified.commands,
        warnings=state.attestation.evidence.warnings if state.attestation else (),
        despite=state.despite,
    )
