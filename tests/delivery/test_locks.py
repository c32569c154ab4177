import itertools
import json
import os
import signal
import subprocess
import uuid

import pytest

from gzhooks.delivery import locks
from gzhooks.delivery.attempts import Clock, parse_time
from tests.delivery.support import (
    PLAN,
    R1,
    R2,
    R3,
    RETRY,
    SPEC,
    Scripted,
    at,
    edit,
    evidence,
    moment,
)
from tests.support import eventually, is_running

CLAIM = f"{SPEC}/.lifecycle.lock"
GUARD = f"{CLAIM}.guard"
HANG = {"run": "time.sleep(60)"}
UNTIL_RELEASED = {"run": "while not os.path.exists(folder + '/go'): time.sleep(0.01)"}


def leave_guard(repo, path, pid):
    owner = str(uuid.uuid4())
    repo.write(path, json.dumps({"owner_id": owner, "owner_pid": pid}))
    return owner


def dead_pid():
    with subprocess.Popen(["true"]) as process:
        return process.pid


def test_four_drains_at_once_never_have_two_calls_live(plan):
    plan.approve()
    for number in range(1, 10):
        plan.repo.write(f"{PLAN}/phase-{number}.md", str(number))
        plan.advance("phase-complete", number)
    # A second live call would fail to make the folder, and so be seen as a repeat.
    alone = {
        "run": (
            "os.mkdir(folder + '/live'); time.sleep(0.05); os.rmdir(folder + '/live')"
        )
    }
    adapter = Scripted(plan.repo, *[alone] * 4, {**alone, **RETRY}, *[alone] * 40)

    drains = [plan.start("drain", "--wait") for _ in range(4)]

    reports = [
        r
        for drain in drains
        for r in json.loads(drain.communicate()[0])["data"]["deliveries"]
    ]
    assert sorted((r["revision"], r["deferred"]) for r in reports) == [
        (n, False) for n in range(1, 11)
    ]
    assert [call["event"]["revision"] for call in adapter.calls] == [
        1,
        2,
        3,
        4,
        5,
        5,
        6,
        7,
        8,
        9,
        10,
    ]
    assert plan.statuses == ["succeeded"] * 10


@pytest.mark.parametrize(("timeout_ms", "lease"), [(25_000, 60), (300_000, 330)])
def test_a_killed_drain_keeps_its_claim_until_the_lease_ends(plan, timeout_ms, lease):
    plan.finish()
    adapter = Scripted(plan.repo, HANG, flags=["--timeout-ms", timeout_ms])
    with plan.start("drain", env=at(0)) as drain:
        (call,) = eventually(lambda: adapter.calls)
        drain.kill()
    os.kill(call["pid"], signal.SIGKILL)
    claim = json.loads((plan.repo / CLAIM).read_text())
    assert (claim["plan_id"], claim["event_id"], claim["owner_pid"]) == (
        "demo",
        R1,
        drain.pid,
    )
    assert (claim["lease_expires_at"], (plan.repo / CLAIM).stat().st_mode & 0o777) == (
        moment(lease),
        0o600,
    )

    (report,) = plan.drain(env=at(lease - 0.001))
    assert (report["status"], report["reason"], adapter.ids) == (
        "claimed",
        "claim-held",
        [R1],
    )
    plan.drain(env=at(lease))

    assert adapter.ids == [R1, R1, R2, R3]
    assert [delivery["attempts"] for delivery in plan.deliveries] == [2, 1, 1]


def test_a_sixth_attempt_that_was_cut_short_is_the_last(plan):
    plan.approve()
    edit(
        plan.file,
        lambda document: document["events"][0]["delivery"].update(
            status="claimed", attempts=6
        ),
    )
    adapter = Scripted(plan.repo)
    assert (plan.drain()[0]["error"]["code"], adapter.ids) == (
        "MAX_ADAPTER_ATTEMPTS_EXCEEDED",
        [],
    )


def test_a_cancelled_drain_ends_its_adapter_and_gives_up_its_claim(plan):
    plan.approve()
    adapter = Scripted(plan.repo, HANG)
    drain = plan.start("drain")
    (call,) = eventually(lambda: adapter.calls)

    drain.terminate()

    assert json.loads(drain.communicate()[0])["error"]["code"] == "INTERRUPTED"
    assert not is_running(call["pid"])
    assert plan.drain()[0]["status"] == "succeeded"


def test_a_transition_during_a_call_neither_waits_nor_is_lost(plan):
    plan.approve()
    adapter = Scripted(plan.repo, UNTIL_RELEASED)
    drain = plan.start("drain")
    eventually(lambda: adapter.calls)

    plan.advance("phase-complete")
    (adapter.folder / "go").touch()
    drain.communicate()

    assert plan.statuses == ["succeeded", "pending"]


def test_a_drain_that_lost_its_claim_records_nothing_more(plan, monkeypatch):
    # A drain looks at its claim again only when time has passed, so this clock races.
    seconds = itertools.count(0, 2)
    monkeypatch.setattr(Clock, "now", lambda clock: parse_time(moment(next(seconds))))
    plan.finish()
    usurper = json.dumps({"owner_id": "another", "lease_expires_at": moment(10**9)})
    adapter = Scripted(plan.repo, {"run": f"open({CLAIM!r}, 'w').write({usurper!r})"})

    assert (
        plan.gz("drain", "--json", code=1).json["error"]["code"]
        == "LIFECYCLE_CLAIM_FAILED"
    )

    assert (adapter.ids, plan.statuses[0]) == ([R1], "claimed")
    assert (plan.repo / CLAIM).read_text() == usurper


def test_an_unreadable_claim_blocks_nothing(plan):
    plan.approve()
    Scripted(plan.repo)
    plan.repo.write(CLAIM, '{"plan_id": "de')
    assert plan.drain()[0]["status"] == "succeeded"


def test_transitions_at_once_each_get_a_revision_even_past_a_dead_guard(plan):
    leave_guard(plan.repo, GUARD, dead_pid())
    for number in range(1, 5):
        plan.repo.write(f"{PLAN}/phase-{number}.md", str(number))

    argv = ("transition", "phase-complete", "--plan-dir", PLAN, "--artifact")
    writers = [plan.start(*argv, evidence(number)) for number in range(1, 5)]

    assert sorted(
        json.loads(w.communicate()[0])["data"]["revision"] for w in writers
    ) == [1, 2, 3, 4]
    assert (
        len(plan.document["events"])
        == len(plan.document["plan"]["state"]["phase_status"])
        == 4
    )


@pytest.mark.parametrize("dead_before", [0, 1, 2])
def test_a_live_owner_of_pockettos_guard_is_waited_for_but_not_for_ever(
    plan, monkeypatch, dead_before
):
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 0.1)
    path = GUARD
    for _ in range(dead_before):
        path = f"{GUARD}.recovery-{leave_guard(plan.repo, path, dead_pid())}"
    leave_guard(plan.repo, path, os.getpid())

    error = plan.refused(
        "transition", "spec-approved", "--artifact", "spec:spec:spec.md"
    )

    assert error["code"] == "LIFECYCLE_MUTATION_LOCK_FAILED"
    assert f"process {os.getpid()}" in error["message"]
    (plan.repo / path).unlink()
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 10)
    assert plan.approve()["revision"] == 1
    assert len(list((plan.repo / SPEC).glob(".lifecycle*"))) == dead_before
