"""Each folder here is a project as a release wrote it.

Never edit one: add another when a format grows.
"""

import json
from pathlib import Path

import pytest

from tests.released.history import add_uncommitted, as_then, import_release

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/state.json"))
# How each release's runs stand, newest first.
OUTCOMES = {
    "0.1.0": ["sync", "implement", "aborted", "completed"],
    "0.2.0": ["sync", "completed", "implement", "aborted", "completed"],
    "0.3.0": ["ceremony", "sync", "completed", "aborted", "completed"],
}
WITH_DELIVERIES = [
    each for each in RELEASES if (each / "project/.gzkit/outbox").exists()
]


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def stored(repo, release, tmp_path):
    if (release / "history.fast-export").exists():
        repo = import_release(release, tmp_path / "imported")
    return add_uncommitted(release, repo)


def test_the_ledger_is_valid_and_gives_the_same_state(stored, release):
    then = json.loads((release / "state.json").read_bytes())
    assert stored.state().keys() == then["pipeline"].keys()
    assert as_then(stored.gz("state", "--json").json, then) == then
    assert stored.gz("ledger", "validate", "--json").json["events"] == len(
        stored.events()
    )
    outcomes = [
        run["outcome"] for run in stored.gz("obpi", "log", "--json").json["runs"]
    ]
    assert outcomes == OUTCOMES[release.name]


def test_an_attested_run_is_finished_and_only_0_1_0s_is_asked_about(stored, release):
    stored.commit()

    said = stored.gz("done", "0.1.0-04", "--json", stdin="y\n")

    assert said.json["stage"] == "completed"
    assert ("Attest " in said.err) == (release.name == "0.1.0")
    assert stored.gz("obpi", "pipeline", "0.1.0-02", "--json").json["handoff"]


def test_spare_copies_still_restore(stored):
    before = stored.events()
    (stored / ".gzkit/ledger/OBPI-0.1.0-04-tax.jsonl").unlink()
    stored.gz("state", "--repair")
    assert stored.events() == before


@pytest.mark.parametrize("release", WITH_DELIVERIES, ids=lambda path: path.name)
def test_only_what_was_not_delivered_is_sent(stored):
    assert stored.gz("ledger", "drain", "--trust", "--json").json["deliveries"] == []
    (sent,) = stored.gz("lifecycle", "drain", "spec/demo", "--trust", "--json").json[
        "data"
    ]["deliveries"]
    assert (sent["event_id"], sent["status"]) == ("demo:phase-complete:r2", "succeeded")
