import json
import os
import re
import signal
import threading

import pytest

from gzhooks.delivery import attempts as delivery
from gzhooks.delivery.adapters import read_reply
from gzhooks.delivery.attempts import Clock
from tests.delivery.support import LONG, R1, REFUSE, SPEC, Scripted, capped, mutants
from tests.support import CHECKOUT, eventually, is_running

MIB = 2**20


def says(text):
    return {"run": f"os.write(1, {text!r}); os._exit(0)"}


def test_the_adapter_gets_the_claimed_event_in_a_private_file_from_the_project_root(
    plan,
):
    plan.approve()
    adapter = Scripted(plan.repo)

    plan.repo.spawn("lifecycle", "drain", ".", cwd=SPEC, stdin="not for the adapter")

    (call,) = adapter.calls
    claimed = {
        "status": "claimed",
        "attempts": 1,
        "error": None,
        "next_attempt_at": None,
    }
    assert call["event"] == {
        **plan.document["events"][0],
        "delivery": {**claimed, "manual_resolution": False},
    }
    assert (call["flags"], call["mode"], call["stdin"]) == (
        ["--json", "--contract", "3"],
        0o600,
        "",
    )
    assert os.path.samefile(call["cwd"], plan.repo.root)
    assert not os.path.exists(call["file"])


@pytest.mark.parametrize(
    ("step", "code"),
    [
        ({"run": "raise SystemExit('token=hunter2')"}, "EXIT_NON_ZERO"),
        ({"run": "os.kill(os.getpid(), 9)"}, "EXIT_NON_ZERO"),
        (says(b""), "RESPONSE_MALFORMED"),
        (says(b"hunter2 \xff"), "RESPONSE_MALFORMED"),
        ({"run": "print('log line')"}, "RESPONSE_MALFORMED"),
        (says(b"[]"), "RESPONSE_INVALID"),
        ({"event_id": "another"}, "RESPONSE_INVALID"),
        ({"status": "claimed"}, "RESPONSE_INVALID"),
        ({"extra": 1}, "RESPONSE_INVALID"),
        ({"error": REFUSE["error"]}, "RESPONSE_INVALID"),
        ({"proof_ref": "x" * 4097}, "RESPONSE_INVALID"),
        ({"notices": [{"code": "ABC", "message": "m"}] * 11}, "RESPONSE_INVALID"),
        (
            {
                "status": "retryable",
                "error": {"code": "a b", "retryable": True, "message": "m"},
            },
            "PROTOCOL_ERROR",
        ),
    ],
)
def test_a_crash_or_nonsense_spends_one_attempt(plan, step, code):
    plan.approve()
    Scripted(plan.repo, step)

    result = plan.gz("drain")

    (record,) = plan.deliveries
    assert (record["status"], record["attempts"], record["error"]["code"]) == (
        "retryable",
        1,
        f"ADAPTER_{code}",
    )
    assert "hunter2" not in result.text + plan.file.read_text()


def test_a_file_that_cannot_be_executed_spends_one_attempt(plan):
    plan.approve()
    plan.repo.write("adapter", b"\0\1").chmod(0o755)
    plan.repo.gz("adapter", "add", "--", "./adapter")
    assert plan.drain()[0]["error"]["code"] == "ADAPTER_EXECUTION_FAILED"


@pytest.mark.parametrize(
    "script",
    ["sleep 60 & echo $! >child; wait", "exec >&-; sleep 60 & echo $! >child; wait"],
)
def test_a_hanging_adapter_is_killed_with_its_children(plan, script):
    plan.approve()
    plan.repo.gz("adapter", "add", "--timeout-ms", "500", "--", "sh", "-c", script)

    (report,) = plan.drain()

    assert (report["status"], report["error"]["code"]) == (
        "retryable",
        "ADAPTER_TIMEOUT",
    )
    eventually(lambda: not is_running(int((plan.repo / "child").read_text())))


ANSWER = f"echo '{json.dumps({'event_id': R1, 'status': 'succeeded'})}'"
AFTER_THE_EXIT = "while kill -0 $$; do sleep 0.01; done"


def register_script(plan, script):
    plan.approve()
    plan.repo.gz("adapter", "add", "--timeout-ms", "10000", "--", "sh", "-c", script)


@pytest.mark.parametrize(
    ("script", "status", "code"),
    [
        (ANSWER, "succeeded", None),
        (f"({AFTER_THE_EXIT}; {ANSWER}) & :", "succeeded", None),
        (f"{ANSWER}; exit 3", "retryable", "ADAPTER_EXIT_NON_ZERO"),
        ("exit 3", "retryable", "ADAPTER_EXIT_NON_ZERO"),
    ],
    ids=["answer", "answer through a child", "answer and failure", "failure"],
)
def test_a_child_that_holds_stdout_is_neither_waited_for_nor_killed(
    plan, script, status, code
):
    register_script(plan, f"sleep 600 & echo $! >child; {script}")
    threads = set(threading.enumerate())

    (report,) = plan.drain()

    child = int((plan.repo / "child").read_text())
    assert is_running(child)
    try:
        assert (report["status"], report["attempts"]) == (status, 1)
        assert report.get("error", {}).get("code") == code
        eventually(lambda: set(threading.enumerate()) <= threads)
    finally:
        os.kill(child, signal.SIGKILL)


def test_a_child_that_floods_after_the_answer_meets_a_closed_pipe(plan):
    flood = "while ! test -f go; do sleep 0.01; done; exec yes"
    register_script(plan, f"({flood}) & echo $! >child; {ANSWER}")

    plan.drain()
    plan.repo.write("go", "")

    assert plan.statuses == ["succeeded"]
    eventually(lambda: not is_running(int((plan.repo / "child").read_text())))


def test_a_child_that_floods_in_place_of_an_answer_is_cut_off_and_killed(plan):
    register_script(plan, f"({AFTER_THE_EXIT}; yes; sleep 600) & echo $! >child")

    assert "limit of 1 MiB" in plan.drain()[0]["error"]["message"]

    eventually(lambda: not is_running(int((plan.repo / "child").read_text())))


def test_an_endless_reply_is_cut_off_at_the_limit_in_little_memory(plan):
    plan.approve()
    adapter = Scripted(
        plan.repo,
        {"run": "while True: os.write(1, b' ' * 65536); os.write(2, b'x' * 65536)"},
    )

    assert (
        "limit of 1 MiB" in capped(plan.repo, "lifecycle", "drain", SPEC, code=0).text
    )

    assert plan.statuses == ["retryable"]
    assert not is_running(adapter.calls[0]["pid"])


@pytest.mark.parametrize(
    ("size", "status"), [(MIB, "succeeded"), (MIB + 1, "retryable")]
)
def test_a_reply_may_fill_the_limit(plan, size, status):
    plan.approve()
    reply = json.dumps({"event_id": R1, "status": "succeeded"})
    Scripted(plan.repo, {"run": f"print({reply!r}.ljust({size}), end=''); sys.exit()"})
    assert plan.drain()[0]["status"] == status


def test_a_reply_as_windows_writes_it_is_read():
    reply = b'\xef\xbb\xbf{\r\n"event_id": "e", "status": "succeeded"}\r\n'
    assert read_reply("e", reply).status == "succeeded"


def test_a_long_message_is_cut_to_what_pocketto_accepts(plan):
    plan.approve()
    Scripted(
        plan.repo, {**REFUSE, "error": {**REFUSE["error"], "message": "a" + "😀" * 300}}
    )
    plan.drain()
    assert plan.deliveries[0]["error"]["message"] == "a" + "😀" * 127


def test_a_damaged_reply_never_raises_and_never_passes_for_success():
    notices = [{"code": "ABC", "message": "m"}]
    sound = json.dumps(
        {"event_id": R1, **REFUSE, "proof_ref": "p", "notices": notices}
    ).encode()
    codes = set()
    for output in mutants(sound, 200_000 if LONG else 2000):
        record = delivery.settled(
            delivery.begun(delivery.PENDING), read_reply(R1, output), Clock().now()
        )
        assert record.status in ("retryable", "terminal"), output
        assert 0 < len(record.error.message) <= 256, output
        codes.add(record.error.code)
    assert {
        "ADAPTER_RESPONSE_MALFORMED",
        "ADAPTER_RESPONSE_INVALID",
        "NO_LABEL",
    } <= codes


def test_the_adapter_in_the_manual_works_in_twenty_lines(plan):
    (source,) = re.findall(
        r"```python\n(.*?)```",
        (CHECKOUT / "docs/integration/lifecycle.md").read_text(),
        re.DOTALL,
    )
    plan.repo.write("tools/archive.py", source)
    plan.finish()
    plan.repo.gz("adapter", "add", "--", "python3", "tools/archive.py")
    plan.repo.write("archive", "a file in the folder's way")

    assert plan.drain()[0]["error"]["code"] == "WRITE_FAILED"
    (plan.repo / "archive").unlink()
    plan.drain(env={"POCKETTO_LIFECYCLE_NOW": "2100-01-01T00:00:00Z"})

    archived = [
        json.loads((plan.repo / record["proof_ref"]).read_text())
        for record in plan.deliveries
    ]
    assert [event["revision"] for event in archived] == [1, 2, 3]
    assert len(source.splitlines()) <= 20
