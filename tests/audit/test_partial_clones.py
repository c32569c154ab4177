"""In a clone that lacks old files, the audit fetches them at once."""

import json

import pytest

from tests.audit.support import complete, numbered


@pytest.fixture
def origin(either):
    either.git("config", "uploadpack.allowFilter", "true")
    either.git("switch", "-qc", "pr")
    for run in range(4):
        complete(either, {"src/app.py": numbered(line1=run)}, title=f"Run {run}")
    return either


def fetches(clone, *command):
    """What the command answers, and how many times git fetched for it."""
    trace = clone.root.parent / "trace"
    trace.write_text("")
    result = clone.gz(*command, "--json", env={"GIT_TRACE2_EVENT": str(trace)})
    events = map(json.loads, trace.read_text().splitlines())
    return result.json, sum(each.get("name") == "upload-pack" for each in events)


@pytest.mark.parametrize("flag", ["--checkout", "--bare"])
@pytest.mark.parametrize(
    "command",
    [["audit", "BASE..pr"], ["audit", "pr"], ["report", "BASE..pr"]],
    ids=["range", "whole", "report"],
)
@pytest.mark.quick_cases("folder-whole---bare")
def test_a_blobless_clone_fetches_once(origin, tmp_path, command, flag):
    clone = origin.clone(tmp_path / "clone", "--filter=blob:none", flag)
    command = [
        word.replace("BASE", origin.git("rev-parse", "main")) for word in command
    ]
    expected = origin.gz(*command, "--json").json

    assert fetches(clone, *command) == (expected, 1)
    assert fetches(clone, *command) == (expected, 0)


@pytest.mark.quick_cases()
def test_a_treeless_clone_fetches_twice(origin, tmp_path):
    clone = origin.clone(tmp_path / "clone", "--filter=tree:0")
    answer, count = fetches(clone, "audit", "origin/main..pr", "--require-complete")
    assert (answer["problems"], count) == ([], 2)


@pytest.mark.parametrize("command", ["audit", "report", "flags"])
@pytest.mark.quick_cases("folder-audit")
def test_offline_it_names_the_cause(origin, tmp_path, command):
    clone = origin.clone(tmp_path / "clone", "--filter=blob:none", "--no-checkout")
    clone.git("remote", "set-url", "origin", tmp_path / "gone")

    error = clone.refusal(command, "origin/main..pr")

    assert error["code"] == "HISTORY_MISSING"
    assert "partial clone, and git could not fetch" in error["message"]
    assert "fsck" not in error["hint"]
