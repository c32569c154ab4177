"""What 0.2.0 attested and signed must count in every later release.

0.2.0's own commands and git hooks wrote the folder `0.2.0`, in a scratch repository
after `gz init --team`. Its two keys were thrown away. On the branch `work`:

    01-cafe       Dev One signed it and Dev Two seconded it. It was then rebased over
                  a commit on `main` that has a waiver, and that changes the same file.
    02-dropped    Aborted, with a handoff.
    03-contested  Blocked.
    04-tax        Verified by an agent and signed, but not committed.
    05-rates      Dev Two signed its 360 new files, which need an evidence file.

`history.fast-export` is the output of `git fast-export main work`, and `state.json` of
`gz state --json`. `project` has the uncommitted files and the delivery state,
`git-folder` our files in `.git`, and `branches.gitconfig` our part of git's config.
"""

import shutil
from pathlib import Path

import pytest

from tests.audit.support import audit
from tests.blame.support import blamed
from tests.released.history import exported_signers, import_release, needs_keygen
from tests.signing.support import rechained

RELEASE = Path(__file__).parent / "0.2.0"
CAFE, TAX, RATES = "OBPI-0.1.0-01-cafe", "OBPI-0.1.0-04-tax", "OBPI-0.1.0-05-rates"
COMPLETE, SIGNED = "--require-complete", "--require-signed"


@pytest.fixture
def history(tmp_path):
    return import_release(RELEASE, tmp_path / "project")


def test_the_rebased_edit_is_carried_and_the_waiver_holds(history):
    report = history.gz("audit", "main..work", COMPLETE, "--json").json

    (exception,) = report["exceptions"]
    assert exception["kind"] == "carried"
    assert exception["paths"] == ["src/auth/login.txt"]
    assert audit(history, "main~1..main", COMPLETE) == ([], ["waiver"])


@pytest.mark.parametrize(
    ("line", "span"),
    [(b"\ntwo\n", "main..work"), (b"\nnineteen\n", "main~1..main")],
    ids=["the carried edit", "the waiver"],
)
def test_neither_covers_other_content(tmp_path, line, span):
    def capitalise(stream):
        # The stream gives each blob's length, which must stay right.
        return stream.replace(line, line.upper())

    tampered = import_release(RELEASE, tmp_path / "tampered", capitalise)

    codes, kinds = audit(tampered, span, COMPLETE)
    assert "NOT_COMPLETED" in codes
    assert kinds == []


def test_the_evidence_file_gives_the_large_change(history):
    (file,) = history.root.glob(".gzkit/evidence/*.jsonl")
    assert "360 files changed" in history.gz("diff", RATES, "--stat").out

    file.write_bytes(file.read_bytes().replace(b"rates/100.txt", b"rates/999.txt"))

    assert history.refusal("obpi", "export", RATES)["code"] == "EVIDENCE_LOST"


@needs_keygen
def test_the_audit_trusts_the_signatures_and_counts_the_second(history):
    assert audit(history, "main..work", SIGNED) == ([], ["carried"])

    two = ("--signers", "2")
    assert audit(history, "main..work~1", SIGNED, *two) == ([], ["carried"])
    assert audit(history, "main..work", SIGNED, *two)[0] == ["TOO_FEW_SIGNERS"]


@needs_keygen
def test_each_exported_attestation_verifies(history):
    shutil.copytree(RELEASE / "project", history.root, dirs_exist_ok=True)

    signers = {obpi: exported_signers(history, obpi) for obpi in (CAFE, TAX, RATES)}

    assert signers == {
        CAFE: ["one@example.com", "two@example.com"],
        TAX: ["one@example.com"],
        RATES: ["two@example.com"],
    }


@needs_keygen
def test_an_edited_attestation_passes_neither_check(history):
    rows = [row for row in history.events() if row["id"] == RATES]
    (word,) = (row["evidence"] for row in rows if "text" in row.get("evidence", {}))
    word["text"] = "Words that nobody signed"
    history.write(f".gzkit/ledger/{RATES}.jsonl", rechained(rows))
    history.git("commit", "-qa", "--amend", "--no-edit")

    assert audit(history, "main..work", COMPLETE)[0] == []
    assert audit(history, "main..work", SIGNED)[0] == ["BAD_SIGNATURE"]
    assert exported_signers(history, RATES) == [None]


def test_uninstalling_gives_back_what_a_file_held(history):
    """Only the record in git's folder knows that the file had no last newline."""
    shutil.copytree(RELEASE / "git-folder", history / ".git", dirs_exist_ok=True)

    history.gz("uninstall")

    assert (history / ".gitignore").read_bytes() == b"*.log"


@needs_keygen
def test_blame_names_each_lines_run_its_signers_and_the_waiver(history):
    login = "src/auth/login.txt"

    assert blamed(history, login) == {"two": "attested cafe", "nineteen": "excepted"}
    run = history.gz("blame", login, "--json").json["runs"][CAFE]
    assert (run["attestors"], run["models"]) == (["Dev One", "Dev Two"], [])
    assert [each["trusted"] for each in run["signatures"]] == [True, True]
    history.git("sparse-checkout", "disable")
    assert blamed(history, "src/rates/100.txt") == {"0.2": "attested rates"}
