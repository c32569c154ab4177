import shlex

import pytest

from gzhooks.delivery.ledger_outbox import DEFAULT_STATE
from tests.delivery.pipeline import chain, record
from tests.delivery.receiver import ENV, receiver
from tests.delivery.support import R1, R2, R3, REFUSE, RETRY, SPEC, Scripted, at, edit

EVENTS = [chain(number, 1)[0] for number in range(3)]
A, B, C = (event.event_id for event in EVENTS)


@pytest.fixture
def adapter(repo):
    """A, B and C are terminal, and this adapter would now take them."""
    record(repo, *EVENTS)
    Scripted(repo, *[REFUSE] * 3)
    repo.gz("ledger", "drain", code=1)
    return Scripted(repo)


@pytest.fixture
def stuck_plan(plan):
    """R1 and R2 are terminal, and R3 is pending."""

    def refuse_two(document):
        for event in document["events"][:2]:
            event["delivery"].update(status="terminal", attempts=1)

    plan.finish()
    edit(plan.file, refuse_two)
    return plan


@pytest.mark.quick_cases()
def test_after_an_outage_the_summary_gives_one_command_that_delivers_all(repo):
    record(repo, *(event for number in range(3) for event in chain(number, 2)))
    with receiver(([401] * 3 + [200] * 6).__getitem__) as (url, _):
        repo.gz("adapter", "add", "--", "gzhooks-webhook", url)
        failed = repo.gz("ledger", "drain", "--state", "ci cache/sent", env=ENV, code=1)
        command = failed.out.splitlines()[-1]
        mended = repo.gz(*shlex.split(command)[1:], env=ENV)

    assert "3 events are terminal" in failed.out
    assert command.endswith("--requeue all")
    assert mended.out == "Delivered 6 events.\n"


@pytest.mark.parametrize(
    ("flags", "sent", "left"),
    [
        (["--requeue", A, "--requeue", C], [A, C], [B]),
        (["--requeue", A, "--requeue", A], [A], [B, C]),
        (["--skip", A, "--skip", B], [], [C]),
        (["--skip", A, "--requeue", B], [B], [C]),
        (["--requeue", "all", "--skip", B], [A, C], []),
        (["--skip", "all", "--requeue", B], [B], []),
        (["--requeue", ""], [], [A, B, C]),
    ],
)
def test_every_flag_counts(repo, adapter, flags, sent, left):
    result = repo.gz("ledger", "drain", "--json", *flags, code=int(bool(left)))
    waiting = [r["event_id"] for r in result.json["deliveries"] if r["deferred"]]
    assert (adapter.ids, waiting) == (sent, left)


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        (["--requeue", "typo", "--requeue", A], 1, "typo is not a terminal event"),
        (["--requeue", A, "--skip", "x", "--skip", "y"], 1, "x, y are not terminal"),
        (["--requeue", "all", "--skip", "typo"], 1, "Nothing was changed"),
        (["--requeue", A, "--skip", A], 2, "not to both"),
        (["--requeue", "all", "--skip", "all"], 2, "not to both"),
    ],
)
def test_one_wrong_id_changes_nothing(repo, adapter, flags, code, words):
    before = (repo / DEFAULT_STATE).read_bytes()
    assert words in repo.gz("ledger", "drain", *flags, code=code).err
    assert ((repo / DEFAULT_STATE).read_bytes(), adapter.calls) == (before, [])


def test_all_with_nothing_terminal_just_drains(repo):
    record(repo, *EVENTS)
    Scripted(repo)
    assert repo.gz("ledger", "drain", "--requeue", "all").out == "Delivered 3 events.\n"


def test_a_wait_is_ended_by_its_events_id_and_not_by_all(repo):
    record(repo, *EVENTS)
    error = {"code": "BUSY", "retryable": True, "message": "Retry-After: 3600"}
    adapter = Scripted(repo, {**RETRY, "error": error})
    repo.gz("ledger", "drain", env=at(0))

    repo.gz("ledger", "drain", "--requeue", "all", env=at(5))
    assert adapter.ids == [A]
    repo.gz("ledger", "drain", "--requeue", A, env=at(5))
    assert adapter.ids == [A, A, B, C]


@pytest.mark.parametrize("which", [["all"], [R1, R2]])
@pytest.mark.parametrize(
    ("flags", "status"), [([], "pending"), (["--skip"], "succeeded")]
)
def test_a_plan_takes_several_ids_or_all(stuck_plan, which, flags, status):
    data = stuck_plan.data("requeue", *which, *flags)
    assert [report["event_id"] for report in data["deliveries"]] == [R1, R2]
    assert stuck_plan.statuses == [status, status, "pending"]


def test_a_plan_answers_one_id_with_one_entry(stuck_plan):
    assert stuck_plan.data("requeue", R1) == {
        "event_id": R1,
        "revision": 1,
        "status": "pending",
        "deferred": True,
        "attempts": 0,
    }


def test_one_wrong_id_changes_nothing_in_a_plan(stuck_plan):
    error = stuck_plan.refused("requeue", R1, R3)
    assert error["code"] == "LIFECYCLE_BAD_STATE"
    assert error["message"].startswith(f"{R3} is not a terminal event.")


def test_a_plans_summary_points_at_all_until_none_is_terminal(stuck_plan):
    assert stuck_plan.gz("drain").out.endswith(f"gz lifecycle requeue {SPEC} all\n")
    stuck_plan.gz("requeue", "all")
    assert stuck_plan.gz("requeue", "all").out == "No event is terminal.\n"
