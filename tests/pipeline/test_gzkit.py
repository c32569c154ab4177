import json

import pytest

from gzhooks.pipeline import followed
from gzhooks.pipeline.followed import Row
from gzhooks.pipeline.state import replay
from tests.gzkit.rows import FIRST, SECOND, completion, launch, row

SHORT = "OBPI-0.1.0-01"
LAUNCH, BLOCK, DONE = (
    launch(),
    row("obpi_blocked_on_operator", reason="No key"),
    completion(),
)
REPUDIATION = row("obpi_completion_repudiated")


def read(rows):
    return followed.read_gzkit([Row(each) for each in rows])


def positions(rows):
    runs = {
        obpi_id: replay(trail.events) for obpi_id, trail in read(rows).trails.items()
    }
    return {
        obpi_id: ", ".join(
            [run.ending or run.stage, *(blocker.reason for blocker in run.blockers)]
        )
        for obpi_id, run in runs.items()
    }


def move(stage, **fields):
    return row("pipeline_stage_transition", stage=stage, **fields)


def rename(old, new):
    return row("artifact_renamed", old, new_id=new)


def correct(subject, disposition="void"):
    named = {f"subject_{key}": subject[key] for key in ("event", "id", "ts")}
    return row("ledger_event_corrected", disposition=disposition, **named)


VOID = correct(LAUNCH)
ONE_RUN = {
    "launch": ([LAUNCH], "implement"),
    "launch at a stage": ([launch(entry="ceremony")], "ceremony"),
    "launch with no entry": ([launch(entry=None)], "implement"),
    "audit": ([launch(entry="audit")], None),
    "audit during a run": ([LAUNCH, launch(SECOND, entry="audit")], "implement"),
    "relaunch": ([launch(entry="sync"), launch()], "implement"),
    "transition": ([LAUNCH, move("verify", blockers=["lint"])], "verify, lint"),
    "transition to no stage": ([LAUNCH, move("lunch")], "implement"),
    "transition with no launch": ([move("verify")], None),
    "transitions replace blockers": (
        [
            LAUNCH,
            BLOCK,
            move("verify", blockers=["lint"]),
            move("ceremony", blockers=["demo"]),
        ],
        "ceremony, No key, demo",
    ),
    "file order beats time": (
        [LAUNCH, move("verify"), move("sync", hours_ago=5)],
        "sync",
    ),
    "block": ([LAUNCH, BLOCK], "implement, No key"),
    "block repeated by a merge": (
        [LAUNCH, BLOCK, dict(reversed(BLOCK.items()))],
        "implement, No key",
    ),
    "two blocks in one tick": (
        [LAUNCH, BLOCK, BLOCK | {"reason": "Two"}],
        "implement, No key, Two",
    ),
    "unblock": ([LAUNCH, BLOCK, row("obpi_unblocked")], "implement"),
    "completion": ([LAUNCH, DONE], "completed"),
    "completion by short id": ([LAUNCH, completion(SHORT)], "completed"),
    "completion in the old form": (
        [LAUNCH, completion(obpi_completion=None)],
        "completed",
    ),
    "receipt that completes nothing": (
        [LAUNCH, completion(obpi_completion="not_completed")],
        "implement",
    ),
    "repudiation": ([LAUNCH, move("sync"), DONE, REPUDIATION], "sync"),
    "completion after repudiation": (
        [LAUNCH, DONE, REPUDIATION, completion()],
        "completed",
    ),
    "withdrawal": ([LAUNCH, row("obpi_withdrawn")], "aborted"),
    "supersession": ([LAUNCH, row("obpi_superseded")], "aborted"),
    "parking, even if undone": (
        [LAUNCH, row("obpi_parked"), row("obpi_unparked")],
        "aborted",
    ),
    "void launch": ([LAUNCH, VOID], None),
    "void completion": ([LAUNCH, DONE, correct(DONE)], "implement"),
    "discharged block": ([LAUNCH, BLOCK, correct(BLOCK, "discharged")], "implement"),
    "reinstated launch": ([LAUNCH, VOID, correct(LAUNCH, "reinstated")], "implement"),
    "void repeated by a merge": (
        [LAUNCH, VOID, correct(LAUNCH, "reinstated"), VOID],
        "implement",
    ),
    "renames in a chain": (
        [launch("A"), rename("A", "B"), rename("B", FIRST), move("verify")],
        "verify",
    ),
    "rename and back": ([LAUNCH, rename(FIRST, "B"), rename("B", FIRST)], "implement"),
    "values of the wrong type": (
        [launch(lane=1, nonce=[], ts=None), move("verify", blockers=3)],
        "verify",
    ),
    "id that is a path": ([launch("../../x")], None),
}


@pytest.mark.parametrize(("rows", "expected"), ONE_RUN.values(), ids=ONE_RUN)
def test_rows_fold_into_a_run(rows, expected):
    assert positions(rows) == ({FIRST: expected} if expected else {})


def test_launching_another_obpi_ends_the_earlier_run():
    assert positions([LAUNCH, launch(SECOND)]) == {
        FIRST: "aborted",
        SECOND: "implement",
    }
    assert positions([LAUNCH, DONE, launch(SECOND)]) == {
        FIRST: "completed",
        SECOND: "implement",
    }


def test_an_id_that_is_used_again_is_another_obpi():
    rows = [LAUNCH, rename(FIRST, SECOND), row("obpi_withdrawn")]
    assert (positions(rows), list(read(rows).finished)) == (
        {SECOND: "implement"},
        [FIRST],
    )


def test_the_nonce_is_the_last_launchs_or_none():
    assert read([LAUNCH, launch(nonce="f" * 32)]).trails[FIRST].nonce == "f" * 32
    assert read([LAUNCH, launch(nonce=None)]).trails[FIRST].nonce is None


@pytest.mark.parametrize(
    ("rows", "finished"),
    [
        ([DONE], True),
        ([DONE, REPUDIATION], False),
        ([DONE, launch(entry="audit")], True),
        ([row("obpi_parked")], True),
        ([row("obpi_parked"), row("obpi_unparked")], False),
        ([DONE, row("obpi_parked"), row("obpi_unparked")], True),
        ([row("obpi_withdrawn"), LAUNCH], False),
    ],
)
def test_an_obpi_can_finish_without_a_run(rows, finished):
    assert (FIRST in read(rows).finished) == finished


def test_a_real_ledger_without_launches_has_finished_obpis_and_no_runs(corpus):
    rows = [
        json.loads(line)
        for line in (corpus / "gzkit/ledger.jsonl").read_text().splitlines()
    ]
    record = read(rows)
    completed = {
        each["id"]
        for each in rows
        if each.get("obpi_completion") == "attested_completed"
    }
    assert completed
    assert record.trails == {}
    assert {
        record.renamed.get(obpi_id, obpi_id) for obpi_id in completed
    } <= record.finished.keys()
