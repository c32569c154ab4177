"""Runs that the installed gzkit drives, with gzkit as the judge of what we write."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from tests.gzkit.real import IN_SCOPE
from tests.gzkit.rows import ADR, FIRST, LEDGER, SECOND, marker_path
from tests.support import stages, write_call

WITNESS = ("--attestor", "dev")


def marker(repo):
    return json.loads((repo / marker_path()).read_text())


def passes_gzkits_checks(repo):
    return [
        repo.gzkit(*check, code=None).code
        for check in (("validate", "--ledger"), ("preflight",))
    ] == [
        0,
        0,
    ]


def dispatch(repo):
    repo.gzkit(
        "obpi", "dispatch", FIRST, "--role=Implementer", "--model=sonnet", "--task=1"
    )


def complete(repo):
    repo.emit(
        "obpi_receipt_emitted_event",
        FIRST,
        "completed",
        "dev",
        None,
        ADR,
        "attested_completed",
    )


def test_repair_reopens_gzkits_own_gate(launched):
    assert launched.gzkit_gate() == 0
    launched.forget()
    assert launched.gzkit_gate() == 2
    launched.spawn("state", "--repair")
    assert launched.gzkit_gate() == 0


@pytest.mark.parametrize(
    "entry", [(), ("--from=verify",), ("--from=ceremony",), ("--from=sync",)]
)
def test_a_rebuilt_marker_says_what_gzkits_did_and_is_authentic(planned, entry):
    # gzkit launches before it checks the stage's own conditions, which these do not
    # meet.
    planned.launch(FIRST, *entry, code=None)
    theirs, verdict = marker(planned), planned.gzkit_gate()
    planned.forget()
    planned.gz("state", "--repair")
    ours = marker(planned)

    assert list(ours) == [*theirs, "gzhooks"]
    # The launch's row has no receipt, and is stamped a moment after the marker.
    free = {"receipt_state", "started_at", "updated_at", "required_human_action"}
    assert all(ours[key] == theirs[key] for key in theirs.keys() - free)
    assert bool(ours["required_human_action"]) == bool(theirs["required_human_action"])
    assert planned.gzkit_gate() == verdict
    check = (
        "import pathlib, sys; from gzkit.commands import adr_audit\n"
        "print(adr_audit._validate_active_pipeline_marker(pathlib.Path.cwd(), "
        "*sys.argv[1:]))"
    )
    assert (
        planned.run(sys.executable, "-c", check, FIRST, ADR).out.strip() == "(True, '')"
    )


def test_the_commands_work_as_they_do_alone(launched):
    launched.forget()
    assert len(launched.spawn("state", "--repair", "--json").json["repaired"]) == 2
    assert launched.spawn("state", "--json", cwd="src").json["pipeline"] == {
        FIRST: marker(launched)
    }
    launched.forget()
    launched.spawn("obpi", "pipeline", "0.1.0-01", "--from=verify")
    assert stages(launched) == {FIRST: "ceremony"}
    assert marker(launched)["nonce"] == launched.rows("pipeline_launched")[0]["nonce"]
    assert (launched.gzkit_gate(), launched.gate(IN_SCOPE)) == (2, "deny")


@pytest.mark.parametrize("starter", ["gzkit", "gzhooks"])
def test_a_whole_cycle_leaves_gzkit_content_and_its_ledger_as_it_was(planned, starter):
    planned.gz("init")
    planned.commit("Add the commit checks")
    if starter == "gzkit":
        planned.launch()
    assert passes_gzkits_checks(planned)
    before = (planned / LEDGER).read_bytes()

    planned.gz("obpi", "pipeline", FIRST)
    assert (planned.gzkit_gate(), planned.gate(IN_SCOPE)) == (0, "pass")
    planned.write(IN_SCOPE, "x = 1\n")
    planned.advance(FIRST, "verify")
    assert passes_gzkits_checks(planned)
    planned.attest(FIRST)
    planned.advance(FIRST, "sync", "--commit")
    planned.gz("ledger", "validate")

    assert planned.events()[-1]["event"] == "pipeline-completed"
    assert (planned.state(), planned.markers(), planned.gate(IN_SCOPE)) == (
        {},
        {},
        "pass",
    )
    assert passes_gzkits_checks(planned)
    assert (planned / LEDGER).read_bytes() == before
    planned.gzkit("obpi", "brief-drift", SECOND)
    planned.launch(SECOND)


def test_the_commit_check_refuses_planned_work_until_gzkit_launches_it(planned):
    planned.gz("init")
    planned.commit("Add the commit checks")
    planned.write(IN_SCOPE, "x = 1\n")
    assert FIRST in planned.run("git", "commit", "-am", "Work", code=1).text
    planned.gzkit("obpi", "brief-drift", FIRST)
    planned.launch()
    planned.commit()


def test_gzkits_markers_are_left_alone(launched):
    dispatch(launched)
    launched.gzkit("adr", "audit-begin", ADR)
    before = launched.markers()
    assert len(before) == 3
    assert launched.gate(IN_SCOPE) == "pass"
    for mode in ("--check", "--repair", "--adopt"):
        launched.gz("state", mode)
    assert (launched.markers(), stages(launched), launched.events()) == (
        before,
        {FIRST: "implement"},
        [],
    )


def test_a_rebuilt_marker_follows_a_block_and_keeps_what_gzkit_added(launched):
    launched.forget()
    launched.state()
    dispatch(launched)
    added = marker(launched)["dispatch_state"]
    launched.gzkit("obpi", "block", FIRST, "--reason=No key", "--next-action=Issue one")
    unblock = launched.state()[FIRST]["next_command"]
    assert (marker(launched)["blockers"], marker(launched)["dispatch_state"]) == (
        ["No key"],
        added,
    )
    launched.gzkit(*unblock.removeprefix("uv run gz").split())
    assert launched.state()[FIRST]["blockers"] == []


@pytest.mark.parametrize(
    "end",
    [
        complete,
        lambda repo: repo.gzkit(
            "obpi", "withdraw", FIRST, "--reason=Dropped", *WITNESS
        ),
        lambda repo: repo.gzkit(
            "obpi", "supersede", FIRST, "--by", SECOND, "--rationale=Redone", *WITNESS
        ),
        lambda repo: repo.emit("obpi_parked_event", FIRST, ADR, "ADR-pool.demo"),
    ],
    ids=["complete", "withdraw", "supersede", "park"],
)
def test_gzkit_ends_a_run_and_its_old_receipt_blocks_nothing(launched, end):
    assert stages(launched) == {FIRST: "implement"}
    end(launched)
    assert (launched.gate(IN_SCOPE), launched.state(), launched.markers()) == (
        "pass",
        {},
        {},
    )


def test_a_voided_launch_is_no_run_until_it_is_reinstated(launched):
    subject = ("--subject-event=pipeline_launched", f"--subject-id={FIRST}")
    subject += (f"--subject-ts={launched.rows('pipeline_launched')[0]['ts']}",)
    for disposition, verdict in (("void", "deny"), ("reinstated", "pass")):
        why = (
            f"--disposition={disposition}",
            "--cause=agent-error",
            "--reason=A slip",
            *WITNESS,
        )
        launched.gzkit("ledger", "correct", *subject, *why)
        assert launched.gate(IN_SCOPE) == verdict


def test_a_repudiated_completion_brings_the_run_back(launched):
    complete(launched)
    assert launched.state() == {}
    launched.gzkit(
        "obpi",
        "repudiate",
        FIRST,
        "--cause=operator-error",
        "--reason=Too soon",
        *WITNESS,
    )
    assert stages(launched) == {FIRST: "implement"}


def test_an_aborted_run_makes_way_for_gzkits_next_launch(launched):
    launched.launch(SECOND, code=1)
    launched.gz("obpi", "abort", FIRST, "--reason", "Dropped")
    launched.launch(SECOND)
    assert stages(launched) == {SECOND: "implement"}


def test_the_command_in_our_refusal_reopens_gzkits_run(planned):
    planned.launch(FIRST, "--from=ceremony", code=None)
    refusal = planned.hook(write_call(planned / IN_SCOPE), code=2).err
    planned.gzkit(*refusal.splitlines()[-1].strip().removeprefix("uv run gz").split())
    assert planned.gate(IN_SCOPE) == "pass"


def test_an_idle_run_does_not_fail_gzkits_checks(launched):
    rows = [json.loads(line) for line in (launched / LEDGER).read_text().splitlines()]
    then = (datetime.now(UTC) - timedelta(hours=25)).isoformat()
    launched.write(
        LEDGER, "".join(json.dumps(row | {"ts": then}) + "\n" for row in rows)
    )
    launched.forget()
    launched.gz("state", "--repair")
    assert stages(launched) == {FIRST: "implement"}
    assert passes_gzkits_checks(launched)
    launched.gzkit("obpi", "brief-drift", SECOND)
    launched.launch(SECOND)
    assert stages(launched) == {SECOND: "implement"}


def test_gates_that_race_gzkits_launches_leave_the_last_launchs_marker(launched):
    launched.forget()
    with ThreadPoolExecutor() as pool:
        launches = pool.submit(lambda: [launched.launch() for _ in range(3)])
        while not launches.done():
            assert launched.gate(IN_SCOPE) == "pass"
            launched.spawn("state", "--repair")
        launches.result()
    nonces = [row["nonce"] for row in launched.rows("pipeline_launched")]
    assert len(nonces) == 4
    assert launched.state()[FIRST]["nonce"] == marker(launched)["nonce"] == nonces[-1]
    assert launched.gzkit_gate() == 0


def test_nothing_is_lost_while_both_tools_write(launched):
    # gzkit's run is blocked first, because one person has one unblocked run.
    launched.gzkit("obpi", "block", FIRST, "--reason=first", "--next-action=Rule")
    launched.gz("obpi", "pipeline", SECOND)
    reasons = [f"reason {number}" for number in range(6)]

    def write(job):
        tool, reason = job
        if tool == "gzhooks":
            launched.spawn("obpi", "block", SECOND, "--reason", reason)
        else:
            launched.gzkit(
                "obpi", "block", FIRST, "--reason", reason, "--next-action=Rule"
            )
        return launched.gate(IN_SCOPE)

    with ThreadPoolExecutor(6) as pool:
        verdicts = set(
            pool.map(
                write,
                [(tool, reason) for reason in reasons for tool in ("gzkit", "gzhooks")],
            )
        )

    state = launched.state()
    assert verdicts == {"pass"}
    assert sorted(state[FIRST]["blockers"]) == ["first", *reasons]
    assert sorted(state[SECOND]["blockers"]) == reasons
    assert launched.gz("state", "--check", "--json").json["pipeline"] == state
    launched.gz("ledger", "validate")
    assert passes_gzkits_checks(launched)
