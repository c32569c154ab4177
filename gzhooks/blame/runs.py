"""Who stands behind the runs that a file's lines come from."""

from msgspec import Struct

from gzhooks.audit.signatures import ReportedAttestation, Signatures
from gzhooks.blame.past import Past
from gzhooks.change.runs import RunInTree
from gzhooks.pipeline.events import AgentAtWork, Counts, Flag


class BlamedCheck(Struct, frozen=True):
    command: str
    exit_code: int
    tests: Counts | None


class BlamedRun(Struct):
    """One OBPI's runs, taken together."""

    # What text for people calls it.
    name: str
    # The hash of each run's change, for `gz diff --change`.
    changes: list[str] = []
    attestors: list[str] = []
    signatures: list[ReportedAttestation] = []
    agents: list[AgentAtWork] = []
    checks: list[BlamedCheck] = []
    # Those that its attestor was shown.
    warnings: list[Flag] = []
    # Why a human attested it although checks failed.
    despite: str | None = None


def describe_runs(past: Past, runs: list[RunInTree]) -> dict[str, BlamedRun]:
    """The facts of these runs, by id. Their signatures meet the tip's signers file."""
    if not runs:
        return {}
    tip = past.commit(past.tip)
    signatures = Signatures(tip, past.tip)
    names = tip.after.names_of({run.obpi_id for run in runs})
    described: dict[str, BlamedRun] = {}
    for run in {(run.obpi_id, run.completion): run for run in runs}.values():
        facts = described.setdefault(run.obpi_id, BlamedRun(names[run.obpi_id]))
        _add_facts(facts, run, signatures.reported(run))
    return described


def _add_facts(
    facts: BlamedRun, run: RunInTree, attestations: list[ReportedAttestation]
) -> None:
    state, evidence = run.state, run.attested
    attestors = [each.attestor for each in attestations if each.attestor]
    facts.attestors = list(dict.fromkeys([*facts.attestors, *attestors]))
    facts.signatures += [each for each in attestations if each.signer is not None]
    facts.agents = list(dict.fromkeys([*facts.agents, *state.agents]))
    if evidence and state.attestation:
        facts.changes += filter(None, [evidence.change])
        facts.checks += [
            BlamedCheck(check.command, check.exit_code, check.tests)
            for check in evidence.commands
        ]
        facts.warnings += state.attestation.evidence.warnings
        facts.despite = state.despite or facts.despite
