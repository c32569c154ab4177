import pytest

from tests.delivery.support import (
    R1,
    R2,
    R3,
    REFUSE,
    RETRY,
    SPEC,
    Scripted,
    at,
    edit,
    moment,
)


def test_events_go_once_in_revision_order_and_none_is_added(plan):
    plan.finish()
    edit(plan.file, lambda document: document["events"].reverse())
    adapter = Scripted(plan.repo, {"proof_ref": "issue:7", "proof_hash": "abc"})

    data = plan.data("drain")

    assert [
        (d["event_id"], d["status"], d["deferred"]) for d in data["deliveries"]
    ] == [(event_id, "succeeded", False) for event_id in (R1, R2, R3)]
    assert (data["plan_id"], data["revision"], data["gaps"]) == ("demo", 3, [])
    assert list(plan.deliveries[2].items()) == [
        ("status", "succeeded"),
        ("attempts", 1),
        ("error", None),
        ("next_attempt_at", None),
        ("manual_resolution", False),
        ("proof_ref", "issue:7"),
        ("proof_hash", "abc"),
    ]
    assert plan.document["events"][2]["proof_ref"] is None
    assert plan.gz("drain").out == "Nothing to deliver.\n"
    assert adapter.ids == [R1, R2, R3]
    assert sorted(path.name for path in plan.file.parent.iterdir()) == [
        "lifecycle.json",
        "spec.md",
    ]


def test_retries_come_after_1_5_30_120_and_600_seconds_and_then_stop(plan):
    plan.finish()
    busy = {
        **RETRY,
        "error": {"code": "RATE_LIMIT", "retryable": True, "message": "Slow down"},
    }
    adapter = Scripted(plan.repo, *[busy] * 6)
    now = 0
    for attempt, delay in enumerate([1, 5, 30, 120, 600], 1):
        (report,) = plan.drain(env=at(now))
        now += delay
        assert (report["status"], report["next_attempt_at"]) == (
            "retryable",
            moment(now),
        )
        assert plan.deliveries[0]["error"] == {**busy["error"], "attempts": attempt}
        assert plan.drain(env=at(now - 0.001))[0]["reason"] == "retry-backoff"
        assert adapter.ids == [R1] * attempt

    (report,) = plan.drain(env=at(now))

    assert (report["status"], report["error"]["code"]) == (
        "terminal",
        "MAX_ADAPTER_ATTEMPTS_EXCEEDED",
    )
    assert "Slow down" in report["error"]["message"]
    plan.drain(env=at(10**6))
    assert adapter.ids == [R1] * 6
    assert plan.statuses == ["terminal", "pending", "pending"]


def test_reconciling_is_due_at_once_keeps_its_proof_and_spends_attempts(plan):
    plan.approve()
    adapter = Scripted(
        plan.repo,
        {"status": "reconciling", "proof_ref": "pr:1"},
        *[{"status": "reconciling"}] * 5,
    )

    statuses = [plan.drain(env=at(0))[0]["status"] for _ in range(6)]

    assert statuses == ["reconciling"] * 5 + ["terminal"]
    assert adapter.calls[5]["event"]["delivery"]["proof_ref"] == "pr:1"


@pytest.mark.parametrize(
    ("step", "code"),
    [
        (REFUSE, "NO_LABEL"),
        ({**REFUSE, **RETRY}, "NO_LABEL"),
        ({"status": "terminal"}, "ADAPTER_TERMINAL"),
    ],
)
def test_a_terminal_event_holds_back_the_next_until_it_is_requeued(plan, step, code):
    plan.finish()
    adapter = Scripted(plan.repo, step)
    plan.drain()
    assert (
        plan.deliveries[0]["error"]["code"],
        plan.deliveries[0]["manual_resolution"],
    ) == (code, True)

    data = plan.data("drain")

    stuck, behind = data["deliveries"]
    assert stuck["next_step"].endswith(f"gz lifecycle requeue {SPEC} {R1}")
    assert (behind["event_id"], behind["status"], behind["blocked_by_gap"]) == (
        R2,
        "pending",
        True,
    )
    assert [
        (gap["blocked_revision"], gap["missing_predecessor"]) for gap in data["gaps"]
    ] == [(2, 1)]
    assert plan.data("requeue", R1)["attempts"] == 0
    plan.drain()
    assert adapter.ids == [R1, R1, R2, R3]


def test_a_skipped_event_says_so_and_lets_the_rest_through(plan):
    plan.finish()
    adapter = Scripted(plan.repo, REFUSE)
    plan.drain()
    assert R1 in plan.refused("requeue", R2, "--skip")["message"]

    plan.gz("requeue", R1, "--skip")
    plan.drain()

    assert (plan.statuses, plan.deliveries[0]["proof_ref"]) == (
        ["succeeded"] * 3,
        "skipped:by-request",
    )
    assert adapter.ids == [R1, R2, R3]


def test_a_missing_revision_leaves_the_next_pending_with_a_diagnostic(plan):
    plan.finish()
    edit(plan.file, lambda document: document["events"].pop(1))
    adapter = Scripted(plan.repo)

    (gap,) = plan.data("drain", "--wait")["gaps"]

    assert (gap["blocked_revision"], gap["missing_predecessor"]) == (3, 2)
    assert gap["next_step"] == "Restore revision 2 from git."
    assert (adapter.ids, plan.deliveries[1]) == (
        [R1],
        {"status": "pending", "attempts": 0},
    )


def test_a_lower_revision_never_follows_a_higher_one(plan):
    plan.finish()
    edit(
        plan.file,
        lambda document: document["events"][1]["delivery"].update(status="succeeded"),
    )
    adapter = Scripted(plan.repo)

    plan.drain()

    assert (adapter.ids, plan.deliveries[0]["proof_ref"]) == ([R3], "skipped:overtaken")


def test_a_type_that_was_not_asked_for_holds_up_nothing(plan):
    plan.finish()
    adapter = Scripted(plan.repo, flags=["--event", "plan-closed"])

    assert plan.gz("drain").out == "Delivered 1 event. Skipped 2.\n"

    assert adapter.ids == [R3]
    assert (plan.deliveries[0]["proof_ref"], plan.deliveries[0]["attempts"]) == (
        "skipped:not-subscribed",
        0,
    )


@pytest.mark.parametrize(
    "change", [lambda path: path.write_text("edited"), lambda path: path.unlink()]
)
def test_a_changed_artifact_is_terminal_without_a_call(plan, change):
    plan.approve()
    adapter = Scripted(plan.repo)
    change(plan.repo / SPEC / "spec.md")

    (report,) = plan.drain()

    assert (report["status"], report["error"]["code"], adapter.ids) == (
        "terminal",
        "STALE_ARTIFACT",
        [],
    )
    assert "spec.md" in report["error"]["message"]


def test_notices_are_verbatim_in_json_inert_in_text_and_never_stored(plan):
    plan.approve()
    notice = {"code": "PR_OPEN", "message": "$(id) [bold]\x1b[2J\nDelivered 9 events."}
    Scripted(plan.repo, {**RETRY, "notices": [notice]}, {"notices": [notice]})

    result = plan.gz("drain", "--wait", "--json", env=at(0))

    assert result.json["data"]["deliveries"][0]["notices"] == [notice, notice]
    assert (
        "  notice PR_OPEN: $(id) [bold]\\x1b[2J\\nDelivered 9 events.\n" in result.err
    )
    assert b"PR_OPEN" not in plan.file.read_bytes()


def test_wait_stays_through_the_back_off_and_reports_progress(plan):
    plan.finish()
    adapter = Scripted(plan.repo, RETRY, {"status": "reconciling"}, RETRY)

    result = plan.gz("drain", "--wait", env=at(0))

    assert adapter.ids == [R1, R1, R1, R1, R2, R3]
    assert (
        f"{R1}: attempt 3 failed; the next is due at {moment(1 + 5 + 30)}" in result.err
    )
    assert result.out == "Delivered 3 events.\n"


def test_wait_sleeps_by_the_real_clock(plan):
    plan.approve()
    note_time = {
        "run": "print(time.time(), file=open(folder + '/times', 'a'), flush=True)"
    }
    adapter = Scripted(plan.repo, {**RETRY, **note_time}, note_time)

    plan.drain("--wait")

    first, second = map(float, (adapter.folder / "times").read_text().split())
    assert second - first >= 1


def test_a_pinned_clock_that_is_no_time_is_refused(plan):
    plan.approve()
    assert (
        plan.refused("drain", env={"POCKETTO_LIFECYCLE_NOW": "soon"})["code"]
        == "LIFECYCLE_BAD_CLOCK"
    )
