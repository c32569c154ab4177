"""What 0.3.0 recorded of its reviews must count in every later release.

0.3.0's own commands and hooks wrote the folder `0.3.0`, in a scratch repository with
two checks that have `paths`. Its two keys were thrown away. On the branch `work`:

    01-cafe     An agent passed a check by skipping a test. Dev One sent that back with
                comments and widened the scope, and a second model went on. Dev One
                signed it through `/gz-done`, with two warnings. Dev Two seconded it.
    02-dropped  Aborted, with a handoff.
    03-rates    Dev Two signed it despite a check that failed.
    04-tax      Dev Two signed it, but it is not committed.
    05-menu     Not committed. Dev One sent it back from the editor, and the agent
                verified it again. A second comment was typed, and never sent.

The files are as in 0.2.0's folder. `kept-refs.txt` has the refs of the active runs, for
`git update-ref --stdin`, and `git-folder` their objects. `answers.json` has what some
commands printed with `--json`, without the text for people, the lists of events, the
durations of stages, and the flags that are worked out anew. Never edit these.
"""

import json
from pathlib import Path

import pytest

from tests.audit.support import audit
from tests.done.support import editor, rejections
from tests.released.history import (
    add_uncommitted,
    as_then,
    exported_signers,
    import_release,
    needs_keygen,
)
from tests.signing.support import rechained
from tests.support import stages
from tests.terminal import at_a_terminal

RELEASE = Path(__file__).parent / "0.3.0"
ANSWERS = json.loads((RELEASE / "answers.json").read_bytes())
CAFE, RATES = "OBPI-0.1.0-01-cafe", "OBPI-0.1.0-03-rates"
TAX, MENU = "OBPI-0.1.0-04-tax", "OBPI-0.1.0-05-menu"
# The last commit of each completed run.
TIP = {CAFE: "work~2", RATES: "work"}
OVERRIDE = "The bank publishes the rate tomorrow"


@pytest.fixture
def history(tmp_path):
    return import_release(RELEASE, tmp_path / "project")


@pytest.fixture
def stored(history):
    return add_uncommitted(RELEASE, history)


@needs_keygen
@pytest.mark.parametrize("command", ANSWERS)
def test_a_command_answers_as_it_did(stored, command):
    now = stored.gz(*command.split(), "--json").json
    assert as_then(now, ANSWERS[command]) == ANSWERS[command]


def test_a_person_still_reads_the_comments_and_the_overrides_reason(history):
    said = ["Say that the tenth cup is free", "src/cafe.py:2-3", "Explain this"]

    report = history.gz("report", "main..work").out
    logs = history.gz("log", CAFE).out + history.gz("log", RATES).out

    for words in (*said, OVERRIDE):
        assert words in report
        assert words in logs
    assert OVERRIDE in history.gz("audit", "main..work").text


@needs_keygen
def test_each_exported_attestation_verifies(stored):
    signers = {obpi: exported_signers(stored, obpi) for obpi in (CAFE, RATES, TAX)}

    assert signers == {
        CAFE: ["one@example.com", "two@example.com"],
        RATES: ["two@example.com"],
        TAX: ["two@example.com"],
    }


def test_the_run_that_was_sent_back_shows_what_is_new_and_is_finished(stored):
    stored.git("prune")
    assert "\n+coffee\n" in stored.gz("diff", MENU, "--since-review").out
    stored.gz("done", TAX)

    said = stored.gz("done", stdin="y\n")

    assert "Keep the coffee" in said.out
    assert stages(stored) == {}
    assert stored.git("status", "--short") == ""
    assert stored.git("for-each-ref", "refs/gzhooks") == ""
    passed = ([], ["checks-overridden"])
    assert audit(stored, "main..work", "--require-complete") == passed


def test_the_unsent_comment_can_be_sent(stored):
    at_a_terminal(stored, "done", MENU, keys=["r", "y"], env=editor())

    (comment,) = rejections(stored)[-1]["comments"]
    assert (comment["line"], comment["text"]) == (5, "Which soup?")


def test_an_edited_comment_is_damage(history):
    file = history / f".gzkit/ledger/{CAFE}.jsonl"
    file.write_bytes(file.read_bytes().replace(b"Explain this", b"Well done"))

    (problem, *_) = history.gz("ledger", "validate", "--json", code=1).json["problems"]

    assert problem["code"] == "LEDGER_DAMAGED"


@needs_keygen
@pytest.mark.parametrize(
    ("obpi", "field", "forged", "signers"),
    [
        # Only the first attestation has warnings, so the second stays good.
        (CAFE, "warnings", [], [None, "two@example.com"]),
        (RATES, "despite", "The check is wrong", [None]),
    ],
    ids=["the warnings", "the override's reason"],
)
def test_the_signature_covers_what_the_attestor_was_told(
    history, obpi, field, forged, signers
):
    rows = [row for row in history.events() if row["id"] == obpi]
    evidence = (row.get("evidence", {}) for row in rows)
    (word,) = (each for each in evidence if field in each)
    word[field] = forged
    # Squashed, since the audit would notice a change to an event that is committed.
    history.git("reset", "-q", "--hard", TIP[obpi])
    history.git("reset", "-q", "--soft", "main")
    history.git("commit", "-qm", "All the work")
    demand = ("main..work", "--signers", len(signers))
    assert audit(history, *demand)[0] == []

    history.write(f".gzkit/ledger/{obpi}.jsonl", rechained(rows))
    history.git("commit", "-qa", "--amend", "--no-edit")

    assert audit(history, *demand)[0] == ["BAD_SIGNATURE"]
    assert exported_signers(history, obpi) == signers
