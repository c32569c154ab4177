"""Runs that other tools drive, from written rows. tests/gzkit has the real gzkit's."""

import json
import shutil

import pytest

from tests.gzkit.rows import (
    FIRST,
    LATEST,
    LEDGER,
    NONCE,
    SECOND,
    append,
    as_gzkit_project,
    completion,
    launch,
    marker_path,
    row,
    write_brief,
    write_marker,
)
from tests.support import BIN, write_call


@pytest.fixture
def beside(repo):
    return as_gzkit_project(repo).init()


def summary(repo):
    return {
        key: (run["current_stage"], run["gzhooks"]["driver"])
        for key, run in repo.state().items()
    }


def test_a_real_launch_is_followed_and_its_marker_kept(beside, corpus):
    shutil.copy(corpus / "gzkit/launched/ledger.jsonl", beside / LEDGER)
    theirs = (corpus / "gzkit/launched/marker.json").read_bytes()
    beside.write(marker_path(), theirs)
    beside.gz("state", "--repair")
    assert beside.state()[FIRST]["nonce"] == json.loads(theirs)["nonce"]
    assert (beside / marker_path()).read_bytes() == theirs


def test_the_scope_is_what_the_brief_says_now(beside):
    append(beside, launch())
    assert beside.state()[FIRST]["gzhooks"]["allowed_paths"] == ["src/first/**"]
    write_brief(beside, allow="src/wider/**")
    assert beside.state()[FIRST]["gzhooks"]["allowed_paths"] == ["src/wider/**"]


def test_a_followed_run_shows_in_state_log_and_a_new_sessions_context(beside):
    append(beside, launch(), row("obpi_blocked_on_operator", reason="No key"))
    assert f"uv run gz obpi unblock {FIRST}" in beside.gz("state").out
    assert "blocked: No key" in beside.gz("obpi", "log", "0.1.0-01").out
    start = {
        "hook_event_name": "SessionStart",
        "source": "startup",
        "cwd": str(beside.root),
    }
    context = beside.run(BIN / "pipeline-resume.py", stdin=json.dumps(start)).out
    assert all(text in context for text in (FIRST, "No key", "uv run gz obpi unblock"))
    assert beside.events() == []


def test_refusals_suggest_gzkits_commands(beside):
    append(beside, launch())
    hint = beside.refusal("obpi", "pipeline", FIRST, "--from=sync")["hint"]
    assert hint.endswith(f"uv run gz obpi pipeline {FIRST} --from=verify")
    append(beside, launch(entry="ceremony"))
    refusal = beside.hook(write_call(beside / "src/first/a.py"), code=2).err
    assert refusal.endswith(f"uv run gz obpi pipeline {FIRST}\n")


def test_usage_messages_say_gzhooks(beside):
    for argv in (["state", "--nonsense"], ["stat"], []):
        text = beside.gz(*argv, code=2).text
        assert "gzhooks " in text and "gz " not in text


def test_aborting_writes_to_our_ledger_and_lasts_until_the_next_launch(beside):
    append(beside, launch())
    before = (beside / LEDGER).read_bytes()
    beside.gz("obpi", "abort", FIRST, "--reason", "Dropped")
    assert (beside.state(), beside.markers(), (beside / LEDGER).read_bytes()) == (
        {},
        {},
        before,
    )
    append(beside, launch())
    assert summary(beside) == {FIRST: ("implement", "gzkit")}


def test_a_run_taken_over_at_sync_must_still_be_verified(beside):
    append(beside, launch(entry="sync"))
    assert (
        beside.refusal("obpi", "pipeline", FIRST, "--from=sync")["code"]
        == "NOT_VERIFIED"
    )
    beside.advance(FIRST, "verify")
    assert summary(beside) == {FIRST: ("ceremony", "gzhooks")}


def test_gzkits_launch_takes_our_run_and_its_marker_stays(beside):
    beside.gz("obpi", "pipeline", FIRST)
    assert "nonce" not in beside.state()[FIRST]
    theirs = write_marker(beside, current_stage="verify", nonce=NONCE).read_bytes()
    append(beside, launch(entry="verify"))
    assert summary(beside) == {FIRST: ("verify", "gzkit")}
    assert (beside / marker_path()).read_bytes() == theirs


@pytest.mark.parametrize("kind", ["obpi_receipt_emitted", "obpi_withdrawn"])
def test_finishing_the_obpi_in_gzkit_ends_our_run(beside, kind):
    beside.gz("obpi", "pipeline", FIRST)
    append(beside, completion() | {"event": kind})
    assert (beside.state(), beside.markers()) == ({}, {})
    beside.advance(FIRST, "implement")
    assert summary(beside) == {FIRST: ("implement", "gzhooks")}
    beside.gz("ledger", "validate")


@pytest.mark.parametrize(
    "wrong", [{"nonce": "f" * 32}, {"current_stage": "sync"}, {"obpi_id": SECOND}]
)
def test_a_marker_at_odds_with_gzkits_rows_is_rebuilt(beside, wrong):
    append(beside, launch())
    expected = beside.state()[FIRST]
    write_marker(beside, path=marker_path(), **{"nonce": NONCE} | wrong)
    beside.gz("state", "--check", code=1)
    beside.state()
    assert json.loads((beside / marker_path()).read_text()) == expected


def test_a_rename_moves_the_marker(beside):
    append(beside, launch())
    beside.state()
    append(beside, row("artifact_renamed", new_id=SECOND))
    assert beside.state()[SECOND]["gzhooks"]["allowed_paths"] == ["src/second/**"]
    assert {f".claude/plans/{name}" for name in beside.markers()} == {
        marker_path(SECOND),
        LATEST,
    }


@pytest.mark.parametrize(("hours", "markers"), [(23, 2), (25, 0)])
def test_an_idle_run_stays_active_without_a_marker(beside, hours, markers):
    append(beside, launch(hours_ago=hours))
    shown = beside.gz("state", "--repair").out
    assert (summary(beside), len(beside.markers())) == (
        {FIRST: ("implement", "gzkit")},
        markers,
    )
    assert (f"gzhooks abort {FIRST}" in shown) == (not markers)
    beside.gz("state", "--check")


def test_resuming_an_idle_run_of_ours_brings_its_marker_back(beside):
    beside.gz("obpi", "pipeline", FIRST)
    (started,) = beside.events()
    old = started | {"ts": row("", hours_ago=25)["ts"]}
    beside.write(".gzkit/pipeline-ledger.jsonl", json.dumps(old) + "\n")
    assert f"Resume it (gzhooks resume {FIRST})" in beside.gz("state").out
    assert beside.markers() == {}
    beside.gz("obpi", "pipeline", FIRST)
    assert len(beside.markers()) == 2


def test_another_emitters_run_is_followed_however_old_and_can_be_finished_here(project):
    write_brief(project)
    append(
        project,
        row("pipeline-started", hours_ago=99),
        row("pipeline-stage-entered", hours_ago=98, stage="verify"),
    )
    assert (summary(project), len(project.markers())) == (
        {FIRST: ("verify", "other")},
        2,
    )
    assert (project.judge("src/first/a.py"), project.judge("src/app.py")) == (
        "pass",
        "deny",
    )
    project.advance(FIRST, "verify")
    project.attest(FIRST)
    project.advance(FIRST, "sync", "--commit")
    project.gz("ledger", "validate")
    assert project.state() == {}
