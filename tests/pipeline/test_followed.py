from itertools import permutations

import pytest

from gzhooks.pipeline.events import Aborted, Completed, Started
from gzhooks.pipeline.followed import Row, Trail, emitted_trails, finish, follow
from gzhooks.pipeline.history import History
from gzhooks.pipeline.state import Obpi, replay
from tests.gzkit.rows import FIRST, NONCE


def emitted(kind, ts="2026-01-01T00:00:00Z", **fields):
    return Row({"event": f"pipeline-{kind}", "id": FIRST, "ts": ts, **fields})


def run_of(rows):
    return replay(emitted_trails(rows)[FIRST].events)


def history(*events):
    return History(Obpi(FIRST, replay(events)))


def test_emitted_rows_count_once_and_in_time_order_across_zones():
    blocked = emitted(
        "blocked", "2026-01-01T10:00:00", stage="verify", blocker_reason="No key"
    )
    rows = [
        emitted("started", "2026-01-01T11:00:00+03:00"),
        emitted("stage-entered", "2026-01-01T09:00:00Z", stage="verify"),
        blocked,
        blocked,
    ]
    (run,) = {run_of(order) for order in permutations(rows)}
    assert (run.stage, [blocker.reason for blocker in run.blockers]) == (
        "verify",
        ["No key"],
    )


def test_rows_with_one_time_stamp_fall_into_the_pipelines_order():
    rows = [emitted("stage-entered", stage=stage) for stage in ("verify", "sync")]
    runs = {
        run_of(order)
        for order in permutations([emitted("started"), *rows, emitted("completed")])
    }
    assert [(run.stage, run.ending) for run in runs] == [("sync", "completed")]


@pytest.mark.parametrize(("fields", "blockers"), [({}, 0), ({"cause": "session"}, 1)])
def test_resuming_unblocks_unless_it_is_only_a_new_session(fields, blockers):
    rows = [
        emitted("started"),
        emitted("blocked"),
        emitted("resumed", "2026-01-02", **fields),
    ]
    assert len(run_of(rows).blockers) == blockers


def test_an_emitted_row_is_no_evidence_and_sets_no_scope():
    passed = {"outcome": "passed", "evidence": {"digest": "d", "attestation": "human"}}
    stages = [
        emitted("stage-completed", stage=stage, **passed)
        for stage in ("verify", "ceremony")
    ]
    run = run_of([emitted("started", allowed_paths=["**"]), *stages])
    assert (run.verified, run.attested, run.allowed_paths) == (None, None, ())


def test_a_row_without_a_usable_id_is_skipped():
    assert (
        emitted_trails([emitted("started", id="../x"), emitted("started", id=7)]) == {}
    )


def aborted(ts):
    return Aborted(ts=ts, stage="implement", abort_reason="")


@pytest.mark.parametrize(
    ("ours", "theirs", "driver", "ending", "nonce"),
    [
        ([], [Started(ts="1")], "gzkit", None, NONCE),
        ([Started(ts="1")], [Started(ts="2")], "gzkit", None, NONCE),
        ([Started(ts="1"), aborted("2")], [Started(ts="3")], "gzkit", None, NONCE),
        ([Started(ts="2", adopted=True)], [Started(ts="1")], "gzhooks", None, NONCE),
        ([Started(ts="2")], [Started(ts="1")], "gzhooks", None, None),
        (
            [Started(ts="2", adopted=True), aborted("3")],
            [Started(ts="1")],
            "gzhooks",
            "aborted",
            None,
        ),
        (
            [Started(ts="2", adopted=True)],
            [Started(ts="1"), aborted("3")],
            "gzhooks",
            None,
            None,
        ),
        (
            [Started(ts="2", adopted=True)],
            [Started(ts="1"), Completed(ts="3")],
            "gzkit",
            "completed",
            NONCE,
        ),
    ],
)
def test_whoever_started_last_drives(ours, theirs, driver, ending, nonce):
    run = follow(history(*ours), Trail("gzkit", theirs, NONCE)).obpi.run
    assert (run.driver, run.ending, run.nonce) == (driver, ending, nonce)


@pytest.mark.parametrize(
    ("obpi_id", "ts", "ending"),
    [
        (FIRST, "3", "completed"),
        ("OBPI-0.1.0-01", "3", "completed"),
        (FIRST, "1", None),
        ("B", "3", None),
    ],
)
def test_finishing_an_obpi_in_gzkit_ends_a_run_that_began_before(obpi_id, ts, ending):
    assert (
        finish(history(Started(ts="2")), {obpi_id: Completed(ts=ts)}).obpi.run.ending
        == ending
    )
