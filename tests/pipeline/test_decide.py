import pytest
from msgspec.structs import replace

from gzhooks.errors import GzError
from gzhooks.pipeline import commands as do
from gzhooks.pipeline.events import Evidence, Started
from gzhooks.pipeline.state import TRANSITIONS, replay
from tests.chains import (
    ABORT,
    AGENT,
    ATTEST,
    BLOCK,
    CONTENT,
    CYCLE,
    FAIL,
    ONE,
    PASS,
    REOPEN,
    START,
    SYNC,
    TERMS,
    TWO,
    VERIFY,
    Chain,
)  # fmt: skip
from tests.support import CHECKOUT

EDITED = replace(
    CONTENT, digest="digest-2", differs=("src/app.py",), content_id="tree-2"
)
EDITED_OUTSIDE = replace(CONTENT, content_id="tree-2")
IN_ANOTHER_CLONE = replace(CONTENT, clone_id="there")
WITH_ANOTHER_CHECK = replace(CONTENT, checks=("check", "lint"))
WIDER = do.Reopen(Started(allowed_paths=("src/**", "lib/**")))
EXCEPTION = do.Start(replace(TERMS, execution_mode="exception"))
CEREMONY, ATTESTED = CYCLE[:3], CYCLE[:4]
REJECT = do.Reject("Not like that")
OVERRIDE = replace(ATTEST, despite="It runs in CI")
FAIL_WITH_EDITS = replace(FAIL, evidence=replace(FAIL.evidence, change="change-1"))
OVERRIDABLE = (START, VERIFY, FAIL_WITH_EDITS)

# given these commands, when this one, then these events
RULES = [
    ((), START, "started"),
    ((), VERIFY, "started stage-entered"),
    ((), REOPEN, "started"),
    ((START,), VERIFY, "stage-entered"),
    ((START,), WIDER, "stage-entered"),
    ((START,), BLOCK, "blocked"),
    ((START, BLOCK), do.Block("another"), "blocked"),
    ((START, BLOCK), do.Unblock(), "resumed"),
    ((START, BLOCK), ABORT, "aborted"),
    ((START, ABORT), START, "started"),
    ((START, VERIFY), PASS, "stage-completed stage-entered"),
    ((START, VERIFY), FAIL, "stage-completed blocked"),
    ((START, VERIFY, FAIL), PASS, "stage-completed stage-entered"),
    (CEREMONY, ATTEST, "stage-completed stage-entered"),
    (CEREMONY, replace(VERIFY, content=EDITED), "stage-entered"),
    (CEREMONY, replace(VERIFY, content=EDITED_OUTSIDE), "stage-entered"),
    (CEREMONY, replace(VERIFY, content=IN_ANOTHER_CLONE), "stage-entered"),
    (CEREMONY, replace(VERIFY, content=WITH_ANOTHER_CHECK), "stage-entered"),
    (ATTESTED, replace(SYNC, content=EDITED_OUTSIDE), "completed"),
    (CEREMONY, REOPEN, "stage-entered"),
    ((START,), REJECT, "stage-completed"),
    ((START, VERIFY, FAIL), REJECT, "stage-completed stage-entered"),
    (CEREMONY, REJECT, "stage-completed stage-entered"),
    (ATTESTED, REJECT, "stage-completed stage-entered"),
    ((*CEREMONY, REJECT), do.Reject("And this"), "stage-completed"),
    ((*CEREMONY, REJECT, VERIFY, PASS), REJECT, "stage-completed stage-entered"),
    (OVERRIDABLE, OVERRIDE, "stage-entered stage-completed stage-entered"),
    ((*OVERRIDABLE, OVERRIDE), SYNC, "completed"),
    (ATTESTED, SYNC, "completed"),
    (CYCLE, REOPEN, "started"),
    (
        (EXCEPTION, VERIFY, PASS),
        do.ShowEvidence(CONTENT),
        "stage-completed stage-entered",
    ),
    ((EXCEPTION, VERIFY, PASS), SYNC, "stage-completed stage-entered completed"),
]
REFUSALS = [
    ((), ATTEST, "NO_RUN"),
    ((), SYNC, "NO_RUN"),
    ((), REJECT, "NO_RUN"),
    (CYCLE, REJECT, "ALREADY_COMPLETED"),
    ((*CEREMONY, REJECT), ATTEST, "BAD_STAGE"),
    ((EXCEPTION, REJECT, VERIFY, PASS), SYNC, "NOT_ATTESTED"),
    (OVERRIDABLE, ATTEST, "BAD_STAGE"),
    (OVERRIDABLE, SYNC, "BAD_STAGE"),
    (OVERRIDABLE, replace(OVERRIDE, content=EDITED), "STALE_ARTIFACT"),
    (OVERRIDABLE, replace(OVERRIDE, content=EDITED_OUTSIDE), "STALE_ARTIFACT"),
    (OVERRIDABLE, replace(OVERRIDE, content=WITH_ANOTHER_CHECK), "STALE_ARTIFACT"),
    ((*OVERRIDABLE, BLOCK), OVERRIDE, "BLOCKED"),
    ((START, VERIFY, FAIL), OVERRIDE, "NOT_VERIFIED"),
    ((), BLOCK, "NO_RUN"),
    ((), ABORT, "NO_RUN"),
    ((), do.Start(replace(TERMS, receipt_state="fail")), "PLAN_AUDIT_FAILED"),
    ((START,), ATTEST, "BAD_STAGE"),
    ((START,), SYNC, "BAD_STAGE"),
    ((START,), do.ShowEvidence(CONTENT), "BAD_STAGE"),
    ((START, BLOCK), VERIFY, "BLOCKED"),
    ((START, VERIFY, BLOCK), PASS, "BLOCKED"),
    ((START, VERIFY, WIDER), PASS, "BAD_STAGE"),
    ((START, VERIFY, FAIL, do.Unblock()), ATTEST, "BAD_STAGE"),
    (CEREMONY, SYNC, "NOT_ATTESTED"),
    (CEREMONY, replace(ATTEST, content=EDITED), "STALE_ARTIFACT"),
    (CEREMONY, replace(ATTEST, content=EDITED_OUTSIDE), "STALE_ARTIFACT"),
    (CEREMONY, replace(ATTEST, content=IN_ANOTHER_CLONE), "STALE_ARTIFACT"),
    (CEREMONY, replace(ATTEST, content=WITH_ANOTHER_CHECK), "STALE_ARTIFACT"),
    (CEREMONY, replace(ATTEST, verification="another"), "STALE_ARTIFACT"),
    ((EXCEPTION, VERIFY, PASS), do.ShowEvidence(EDITED_OUTSIDE), "STALE_ARTIFACT"),
    ((*CEREMONY, BLOCK), ATTEST, "BLOCKED"),
    ((*ATTESTED, BLOCK), SYNC, "BLOCKED"),
    ((*ATTESTED, REOPEN), SYNC, "BAD_STAGE"),
    ((*ATTESTED, REOPEN, VERIFY, PASS), SYNC, "NOT_ATTESTED"),
    (ATTESTED, do.Sync(EDITED, ()), "STALE_ARTIFACT"),
    (ATTESTED, do.Sync(CONTENT, ("src/app.py",)), "NOT_COMMITTED"),
    (CYCLE, START, "ALREADY_COMPLETED"),
    (CYCLE, ABORT, "ALREADY_COMPLETED"),
    ((do.Adopt(Started(entry_point="ceremony")),), ATTEST, "NOT_VERIFIED"),
    ((do.Adopt(Started(entry_point="sync")),), SYNC, "NOT_VERIFIED"),
]


def kinds(events):
    return " ".join(event.kind.removeprefix("pipeline-") for event in events)


def refusal(chain, command, **options):
    with pytest.raises(GzError) as caught:
        chain.decide(command, **options)
    assert str(caught.value).splitlines()[-1].startswith("  gz ")
    return caught.value


@pytest.mark.parametrize(("given", "when", "then"), RULES)
def test_a_command_gives_its_events_once(given, when, then):
    chain = Chain(*given)
    assert kinds(chain.decide(when)) == then
    assert chain.then(when).decide(when) == []


@pytest.mark.parametrize(("given", "when", "then"), RULES)
def test_every_prefix_of_a_commands_events_lets_it_finish(given, when, then):
    before = Chain(*given)
    events, whole = before.decide(when), before.branch(when).obpi.run
    for kept in range(len(events)):
        run = Chain(when, events=before.events + events[:kept]).obpi.run
        assert (run.stage, run.ending, run.blockers) == (
            whole.stage,
            whole.ending,
            whole.blockers,
        )
        assert (run.verified, run.attested) == (whole.verified, whole.attested)


@pytest.mark.parametrize(("given", "when", "code"), REFUSALS)
def test_a_refusal_ends_with_a_command(given, when, code):
    assert refusal(Chain(*given), when).code == code


@pytest.mark.parametrize("answer", [ATTEST, OVERRIDE, REJECT])
def test_an_agent_cannot_answer_a_review(answer):
    assert refusal(Chain(*CEREMONY), answer, actor=AGENT).code == "HUMAN_REQUIRED"


@pytest.mark.parametrize("field", ["digest", "change"])
def test_an_attestation_of_other_content_than_was_verified_is_none(field):
    chain = Chain(*CEREMONY)
    word, entered = chain.decide(ATTEST)
    assert replay([*chain.events, word, entered]).attested

    other = replace(word, evidence=replace(word.evidence, **{field: "other"}))

    assert replay([*chain.events, other, entered]).attested is None


def test_no_commands_is_a_skipped_verification():
    completed, _ = Chain(START, VERIFY).decide(
        replace(PASS, evidence=Evidence("digest-1"))
    )
    assert completed.outcome == "skipped"


def test_a_new_session_or_person_is_recorded_as_a_resumption():
    chain = Chain().then(START, actor=AGENT)
    assert chain.decide(START, AGENT) == []
    (resumed,) = chain.decide(START, replace(AGENT, session="session-2"))
    assert (resumed.cause, resumed.previous_session) == ("session", "session-1")
    assert chain.then(START, actor=TWO).obpi.run.owners == (ONE.email, TWO.email)


def test_one_person_has_one_unblocked_run():
    first, second = Chain(START), Chain(obpi_id="OBPI-0.1.0-02-other")
    assert refusal(second, START, others=[first]).code == "RUN_ACTIVE"
    assert kinds(second.decide(START, TWO, others=[first])) == "started"
    assert kinds(second.decide(START, others=[first.then(BLOCK)])) == "started"
    assert (
        refusal(first, do.Unblock(), others=[second.then(START)]).code == "RUN_ACTIVE"
    )
    assert (
        refusal(Chain(START, VERIFY, FAIL), VERIFY, others=[second]).code
        == "RUN_ACTIVE"
    )
    assert (
        refusal(Chain().then(START, actor=TWO), START, others=[second]).code
        == "RUN_ACTIVE"
    )


def test_exception_runs_share_a_person_if_their_scopes_are_disjoint():
    first, second = Chain(EXCEPTION), Chain(obpi_id="OBPI-0.1.0-02-other")
    apart, inside = (
        replace(EXCEPTION.terms, allowed_paths=(path,))
        for path in ("lib/", "src/auth/*.py")
    )
    assert "src/auth/*.py in OBPI-0.1.0-02-other overlaps src/**" in str(
        refusal(second, do.Start(inside), others=[first])
    )
    assert kinds(second.decide(do.Start(apart), others=[first])) == "started"
    assert (
        refusal(second.then(do.Start(apart)), do.Reopen(inside), others=[first]).code
        == "SCOPE_OVERLAP"
    )


def diagram():
    """The table as a Mermaid state diagram."""
    labels = {}
    for action, (sources, target) in TRANSITIONS.items():
        for source in sources:
            labels.setdefault((source, target), []).append(action)
    arrows = (
        f"    {source} --> {target}: {', '.join(names)}"
        for (source, target), names in labels.items()
    )
    return "\n".join(["stateDiagram-v2", "    [*] --> idle", *arrows])


def test_the_docs_diagram_is_the_transition_table():
    page = (CHECKOUT / "docs/development/architecture.md").read_text()
    assert f"```mermaid\n{diagram()}\n```" in page
