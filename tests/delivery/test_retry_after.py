import json
import time
from email.utils import formatdate

import pytest

from tests.delivery.pipeline import chain, record
from tests.delivery.receiver import ENV, receiver
from tests.delivery.support import R1, RETRY, Scripted, at, moment

DAY = 86_400
SENT = "Sun, 06 Nov 1994 08:00:00 GMT"


def busy(message):
    return {**RETRY, "error": {"code": "BUSY", "retryable": True, "message": message}}


def drain(repo, seconds, *flags, **options):
    argv = ("ledger", "drain", "--json", *flags)
    return repo.gz(*argv, env=ENV | at(seconds), **options).json["deliveries"]


def answered(plan, status, headers):
    """The stored record after one call to a receiver that answers so."""
    plan.approve()
    with receiver(lambda _: status, headers=headers) as (url, _):
        plan.repo.gz("adapter", "add", "--", "gzhooks-webhook", url)
        plan.drain(env=ENV | at(0))
    return plan.deliveries[0]


@pytest.mark.parametrize(
    ("status", "value", "delay"),
    [
        (429, "3600", 3600),
        (503, " 3600 ", 3600),
        (429, "Sun, 06 Nov 1994 09:00:00 GMT", 3600),
        (429, "Sunday, 06-Nov-94 09:00:00 GMT", 3600),
        (429, "Sun Nov  6 09:00:00 1994", 3600),
        (429, "86401", DAY),
        pytest.param(429, "9" * 5000, DAY, id="5,000 digits"),
        (429, "Fri, 31 Dec 9999 23:59:59 GMT", DAY),
        (429, "0", 1),
        (429, "Sun, 06 Nov 1994 07:00:00 GMT", 1),
        (429, "Sun, 06 Nov 99999999999999999999 07:00:00 GMT", 1),
        (429, "-60", 1),
        (429, "1e3", 1),
        (429, "6²", 1),
        (429, "soon", 1),
        (429, "", 1),
    ],
)
@pytest.mark.quick_cases(
    "429-3600-3600",
    "429-Sun, 06 Nov 1994 09:00:00 GMT-3600",
    "429-86401-86400",
    "5,000 digits",
)
def test_the_retry_comes_when_the_receiver_asks(plan, status, value, delay):
    stored = answered(plan, status, {"Retry-After": value, "Date": SENT})
    assert (stored["error"]["code"], stored["next_attempt_at"]) == (
        f"WEBHOOK_HTTP_{status}",
        moment(delay),
    )


def test_without_the_receivers_clock_a_date_is_read_by_ours(plan):
    in_an_hour = formatdate(time.time() + 3600, usegmt=True)
    stored = answered(plan, 429, {"Retry-After": in_an_hour})
    assert moment(3000) < stored["next_attempt_at"] <= moment(3600)


def test_a_refusal_stays_terminal_whatever_wait_it_names(plan):
    stored = answered(plan, 401, {"Retry-After": "3600"})
    assert (stored["status"], stored["error"]["message"]) == (
        "terminal",
        "The receiver answered 401.",
    )


def test_a_wait_adds_no_key_that_pocketto_would_refuse(plan, tmp_path):
    plan.approve()
    script = 'gzhooks-webhook "$@" | tee "$0"'
    with receiver(lambda _: 429, headers={"Retry-After": "60"}) as (url, _):
        reply = tmp_path / "reply"
        plan.repo.gz("adapter", "add", "--", "sh", "-c", script, reply, url)
        plan.drain(env=ENV | at(0))

    error = {
        "code": "WEBHOOK_HTTP_429",
        "retryable": True,
        "message": "Retry-After: 60. The receiver answered 429.",
    }
    assert json.loads(reply.read_text()) == {"event_id": R1, **RETRY, "error": error}
    assert plan.deliveries[0] == {
        "status": "retryable",
        "attempts": 1,
        "error": {**error, "attempts": 1},
        "next_attempt_at": moment(60),
        "manual_resolution": False,
    }


@pytest.mark.parametrize(
    ("message", "delay"),
    [
        ("Retry-After: 90", 90),
        ("Retry-After: 90. Slow down", 90),
        pytest.param("Retry-After: " + "9" * 5000, DAY, id="5,000 digits"),
        ("Retry-After: 90 ms", 1),
        ("It said Retry-After: 90", 1),
    ],
)
def test_any_adapter_can_ask_for_a_wait(plan, message, delay):
    plan.approve()
    Scripted(plan.repo, busy(message))
    assert plan.drain(env=at(0))[0]["next_attempt_at"] == moment(delay)


def test_no_obpi_calls_during_the_wait_in_this_drain_or_a_later_one(repo):
    record(repo, *chain(1, 1), *chain(2, 1))
    adapter = Scripted(repo, busy("Retry-After: 3600"))

    _, held = drain(repo, 0)
    record(repo, *chain(0, 1))
    later = repo.gz("ledger", "drain", env=at(3599))

    assert (held["status"], held["attempts"]) == ("pending", 0)
    assert (held["reason"], held["next_attempt_at"]) == ("retry-backoff", moment(3600))
    assert later.err.count(f"asked for no calls until {moment(3600)}") == 2
    assert len(adapter.calls) == 1
    assert [each["status"] for each in drain(repo, 3600)] == ["succeeded"] * 3


def test_a_short_wait_frees_the_others_and_leaves_the_back_off_whole(repo):
    slow, other = chain(1, 1), chain(2, 1)
    record(repo, *slow)
    adapter = Scripted(repo, RETRY, busy("Retry-After: 2"))
    drain(repo, 0)
    record(repo, *other)

    due = [each["next_attempt_at"] for each in drain(repo, 1)]
    drain(repo, 3)

    assert due == [moment(1 + 5), moment(1 + 2)]
    assert adapter.ids == [slow[0].event_id] * 2 + [other[0].event_id]


def test_wait_stays_through_what_was_asked(repo):
    record(repo, *chain(1, 2), *chain(2, 2))
    Scripted(repo, busy("Retry-After: 3600"))
    env = {"POCKETTO_LIFECYCLE_NOW": "2030-01-01T00:00:00.000500Z"}
    assert repo.gz("ledger", "drain", "--wait", env=env).out == "Delivered 4 events.\n"


def test_a_wait_asked_on_the_last_attempt_still_spares_the_receiver(repo):
    record(repo, *chain(1, 1))
    adapter = Scripted(repo, *[RETRY] * 5, busy("Retry-After: 3600"))
    for attempt in range(5):
        drain(repo, attempt * 600)
    record(repo, *chain(2, 1))

    reports = drain(repo, 3000, code=1)

    assert [each["status"] for each in reports] == ["terminal", "pending"]
    assert len(adapter.calls) == 6
