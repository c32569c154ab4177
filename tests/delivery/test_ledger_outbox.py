import json
import shlex
import shutil
import subprocess

import pytest

from gzhooks.delivery import ledger_outbox
from gzhooks.delivery.ledger_outbox import DEFAULT_STATE
from gzhooks.pipeline.events import Resumed
from tests.delivery.pipeline import LEDGER, blocked, chain, following, record
from tests.delivery.receiver import ENV, receiver
from tests.delivery.support import REFUSE, RETRY, Scripted, at
from tests.support import BIN


def drain(repo, *flags, **options):
    return repo.gz("ledger", "drain", "--json", *flags, **options).json["deliveries"]


def hashes(adapter):
    return [call["event"]["payload_hash"] for call in adapter.calls]


def of(*events):
    return [event.payload_hash for event in events]


def test_a_started_run_is_delivered_by_the_drain_alone_which_leaves_git_clean(project):
    adapter = Scripted(project)
    project.gz("start", "Login", "--allow", "src/**")
    project.commit()
    assert adapter.calls == []

    drain(project, cwd="src")
    shutil.rmtree(project / ".gzkit/cache")

    assert drain(project) == []
    rows = [json.loads(line) for line in (project / LEDGER).read_text().splitlines()]
    assert [call["event"]["event"] for call in adapter.calls] == [
        row for row in rows if "revision" in row
    ]
    sent = adapter.calls[0]["event"]
    assert (sent["type"], sent["occurred_at"]) == (
        "pipeline-started",
        sent["event"]["ts"],
    )
    assert project.git("status", "--porcelain") == ""


def test_order_comes_from_the_chain_and_other_rows_are_left_out(repo):
    events = chain(1, 3)
    foreign = {
        "event": "pipeline-started",
        "id": "OBPI-0.1.0-09-other",
        "ts": "2030-01-01T00:00:00+00:00",
    }
    repo.write(
        LEDGER, json.dumps(foreign) + '\n{"event": "project_init", "id": "app"}\n'
    )
    record(repo, *reversed(events), events[1])
    adapter = Scripted(repo)

    drain(repo)

    assert hashes(adapter) == of(*events)


def test_an_obpi_that_is_backing_off_holds_up_no_other(repo):
    slow, quick = chain(1, 2), chain(2, 2)
    record(repo, *slow, *quick)
    adapter = Scripted(repo, RETRY)

    drain(repo, env=at(0))
    drain(repo, env=at(1))

    assert hashes(adapter) == of(slow[0], *quick, *slow)


@pytest.mark.parametrize("flag", ["--requeue", "--skip"])
def test_a_terminal_event_fails_the_drain_and_names_the_way_on(repo, flag):
    stuck, free = chain(1, 2), chain(2, 1)
    record(repo, *stuck, *free)
    adapter = Scripted(repo, REFUSE)

    command = drain(repo, "--state", "ci cache/sent", code=1)[0][
        "next_step"
    ].splitlines()[-1]
    repo.gz(*shlex.split(command.replace("--requeue", flag))[1:])

    assert hashes(adapter) == of(stuck[0], *free, *stuck[flag == "--skip" :])


def test_a_gap_in_the_chain_waits_for_the_missing_event(repo):
    first, second, third = chain(1, 3)
    record(repo, first, third)
    adapter = Scripted(repo)

    assert drain(repo, code=1)[-1]["missing_predecessor"] == 2
    record(repo, second)
    drain(repo)

    assert hashes(adapter) == of(first, second, third)


def test_a_conflict_waits_and_then_the_kept_rival_goes_despite_its_shared_id(repo):
    ours, other = chain(1, 3), chain(2, 1)
    theirs = blocked(ours[0], "another reason")
    assert theirs.event_id == ours[1].event_id
    record(repo, *ours)
    adapter = Scripted(repo)
    drain(repo)
    record(repo, theirs, *other)

    waiting, _ = drain(repo, "--wait", code=1)
    assert (waiting["reason"], hashes(adapter)) == ("conflict", of(*ours, *other))
    resolution = following(
        theirs,
        Resumed("implement", "resolved", discards=(ours[2].payload_hash,)),
        revision=4,
    )
    record(repo, resolution)
    drain(repo)

    assert hashes(adapter) == of(*ours, *other, theirs, resolution)


def test_a_cached_state_file_carries_over_to_a_fresh_checkout(repo, tmp_path):
    events = chain(1, 3)
    record(repo, *events[:2])
    adapter = Scripted(repo)
    drain(repo, "--state", tmp_path / "sent")
    record(repo, events[2])
    repo.commit()
    clone = repo.clone(tmp_path / "clone")

    assert (
        drain(clone, "--state", tmp_path / "sent", code=1)[0]["error"]["code"]
        == "ADAPTER_UNTRUSTED"
    )
    drain(clone, "--state", tmp_path / "sent", "--trust")

    assert hashes(adapter) == of(*events)


def test_a_state_file_cut_at_any_byte_loses_only_its_last_record(repo):
    first, second = chain(1, 2)
    record(repo, first, second)
    adapter = Scripted(repo)
    drain(repo)
    state = repo / DEFAULT_STATE
    whole = state.read_bytes()

    for cut in range(whole.rindex(b"\n", 0, -1) + 1, len(whole) - 1):
        state.write_bytes(whole[:cut] + b"\0" * (cut % 2 * 40))
        assert [
            record.status for record in ledger_outbox.read_records(state).values()
        ] == [
            "succeeded",
            "claimed",
        ]

    drain(repo)
    assert (drain(repo), hashes(adapter)) == ([], of(first, second, second))


@pytest.mark.parametrize(
    "text",
    ["notes, with no newline", '{"schema":2,"event_id":"from a later version"}\n'],
)
def test_a_file_that_is_not_delivery_state_is_refused_and_kept(repo, text):
    record(repo, *chain(1, 1))
    adapter = Scripted(repo)
    file = repo.write("notes", text)

    assert "notes, line 1" in repo.gz("ledger", "drain", "--state", "notes", code=1).err

    assert (file.read_text(), adapter.calls) == (text, [])


def test_four_drains_at_once_send_each_event_once(repo):
    events = [*chain(1, 4), *chain(2, 4)]
    record(repo, *events)
    adapter = Scripted(repo, *[{"run": "time.sleep(0.03)"}] * 8)

    drains = [
        subprocess.Popen([BIN / "gzhooks", "ledger", "drain"], cwd=repo.root)
        for _ in range(4)
    ]

    assert ([process.wait() for process in drains], hashes(adapter)) == (
        [0] * 4,
        of(*events),
    )


# The clock is pinned, so the time goes on starting the adapter for each request.
@pytest.mark.parametrize(
    ("count", "tries"), [(20, 29), pytest.param(200, 299, marks=pytest.mark.full)]
)
@pytest.mark.quick_cases()
def test_a_receiver_that_fails_every_third_request_gets_all_in_order(
    repo, count, tries
):
    chains = [chain(number, count // 4) for number in range(4)]
    record(repo, *(event for events in chains for event in events))

    with receiver(
        lambda number: (200, 200, 503, 204, 200, 429, 200, 200, None)[number % 9]
    ) as (
        url,
        requests,
    ):
        repo.gz("adapter", "add", "--", "gzhooks-webhook", url)
        drain(repo, "--wait", env=ENV | at(0))

    accepted = [
        request["event"]["data"]
        for request in requests
        if request["status"] in (200, 204)
    ]
    assert (len(accepted), len(requests)) == (count, tries)
    for events in chains:
        assert [
            data["payload_hash"] for data in accepted if data["obpi_id"] == events[0].id
        ] == of(*events)
