"""Histories that 0.1.0 wrote audit as they did under 0.2.0.

Each file in `histories/` is the output of `git fast-export --branches`, after 0.1.0's
own commands ran in a scratch repository. Its name says what happened on the branch
`work`. In `taking-turns`, 0.1.0 and 0.2.0 shared the steps of three runs.

`answers.json` has what 0.2.0's `gz audit` and `gz report` said of each, without the
text for people. 0.1.0 itself gave the same codes for `main..work`, except that it
passed `left-by-a-failed-run`, in which no review listed one file. Never edit these.
"""

import json
from pathlib import Path

import pytest

from tests.blame.support import blamed
from tests.change.support import COMPLETE, F, G, everywhere, follow_hint
from tests.released.history import import_history

FOLDER = Path(__file__).parent / "histories"
ANSWERS = json.loads((FOLDER / "answers.json").read_bytes())
WITH_GAPS = [name for name in ANSWERS if ANSWERS[name]["audit"]["work"]["problems"]]


def history(name, tmp_path):
    stream = (FOLDER / f"{name}.fast-export").read_bytes()
    return import_history(stream, tmp_path / "project")


def without_text(report):
    for entry in (*report["problems"], *report["exceptions"]):
        for key in ("message", "hint", "detail"):
            entry.pop(key, None)
    return report


@pytest.mark.parametrize("name", ANSWERS)
def test_it_is_valid_and_the_audit_and_the_report_answer_as_they_did(name, tmp_path):
    repo = history(name, tmp_path)

    validation = repo.gz("ledger", "validate", "--json").json
    assert validation["events"] == len(repo.events())
    for span, then in ANSWERS[name]["audit"].items():
        now = repo.gz("audit", span, COMPLETE, "--json", code=None).json
        assert without_text(now) == then
    runs = repo.gz("report", "main..work", "--json", code=None).json["runs"]
    files = [[[each["path"], each["status"]] for each in run["files"]] for run in runs]
    assert files == ANSWERS[name]["files"]


@pytest.mark.parametrize("name", WITH_GAPS)
def test_this_version_mends_a_gap(name, tmp_path):
    repo = history(name, tmp_path)
    follow_hint(repo)
    assert everywhere(repo)[0] == []


def test_a_commit_that_only_this_clone_has_does_not_count(tmp_path):
    repo = history("rebased-twice", tmp_path)
    repo.git("branch", "-D", "before-the-rebase")
    assert everywhere(repo)[0][-1] == "NOT_COMPLETED"


def test_the_diff_and_the_log_show_what_a_run_attested(tmp_path):
    repo = history("plain", tmp_path)

    changed = repo.gz("diff", "work", "--json").json["changed"]

    assert changed == {F: "changed", "src/new.py": "added"}
    assert "2 files" in repo.gz("log", "work").out


def test_a_run_that_was_left_unfinished_is_verified_again(tmp_path):
    repo = history("unfinished", tmp_path)
    attest = ("obpi", "attest", "login", "--attestor", "Me", "--text", "Good")
    assert repo.refusal(*attest)["code"] == "NOT_VERIFIED"

    said = repo.gz("done", stdin="y\n")

    assert "$ true\n" in said.err
    assert f"changed  {F}" in said.out
    assert everywhere(repo) == ([], [])


# By history, file and text, what vouches for each line that is not from before the
# set-up. A line is unattested exactly where the audit's answer has a problem.
BLAME = {
    "deleted-and-made-executable": {F: {"one": "attested work"}},
    "left-by-a-failed-run": {
        F: {"one": "attested work"},
        G: {"never passed": "unattested"},
    },
    "plain": {F: {"one": "attested work"}},
    "put-back": {F: {"one": "attested login"}},
    "rebased": {F: {"ours": "unattested", "theirs": "attested theirs"}},
    "rebased-and-attested-again": {
        F: {"ours": "attested work", "theirs": "attested theirs"}
    },
    "rebased-twice": {
        F: {"ours": "unattested", "theirs": "attested first"},
        G: {"ours": "unattested", "theirs": "attested second"},
    },
    "reopened-and-squashed": {F: {"two": "attested work"}, G: {"two": "attested work"}},
    "sneaked": {F: {"slipped in": "unattested"}},
    "taking-turns": {F: {"three": "attested login"}, G: {"two": "attested login"}},
    "unfinished": {F: {"one": "unattested"}},
}


@pytest.mark.parametrize("name", ANSWERS)
def test_blame_agrees_with_the_audit(name, tmp_path):
    repo = history(name, tmp_path)

    found = {path: blamed(repo, path) for path in repo.git("ls-files", "src").split()}

    assert {path: lines for path, lines in found.items() if lines} == BLAME[name]
    problems = ANSWERS[name]["audit"]["work"]["problems"]
    refused = {path for problem in problems for path in problem["paths"]}
    assert {path for path in found if "unattested" in found[path].values()} == refused
