"""A change that is too large for a ledger line has its edits in an evidence file."""

import hashlib

import pytest

from tests.audit.support import audit, guard_refusal, passes
from tests.change.support import COMPLETE, everywhere, follow_hint, squash


def add_files(project, count):
    for number in range(count):
        project.write(f"src/part{number // 100:02}/{number:076}.py", f"{number % 10}\n")


@pytest.fixture
def large(work):
    """A verified change, and its evidence file."""
    work.id = work.start()
    add_files(work, 300)
    work.advance(work.id, "verify")
    work.file = work.events()[-2]["evidence"]["edits_file"]["path"]
    return work


@pytest.mark.quick_cases()
def test_a_run_that_adds_8000_files_with_long_paths_completes(work):
    work.start()
    add_files(work, 8000)

    said = work.gz("done", stdin="y\n")

    assert "8,000 files changed" in said.out
    assert work.git("status", "--short") == ""
    assert audit(work, "main..", COMPLETE) == ([], [])


def test_the_file_is_named_by_its_hash(large):
    evidence = large.events()[-2]["evidence"]
    sha256 = hashlib.sha256((large / large.file).read_bytes()).hexdigest()

    assert large.file == f".gzkit/evidence/{sha256}.jsonl"
    assert evidence["change"] == evidence["edits_file"]["sha256"] == sha256
    assert "edits" not in evidence
    assert large.judge(large.file) == "deny"


def test_the_file_is_committed_with_the_events_that_cite_it(large):
    said = guard_refusal(large, [".gzkit/ledger"])

    large.run("sh", "-c", said.splitlines()[-1])
    assert passes(large, add=()) == ""


def test_done_commits_the_file_even_where_git_ignores_its_folder(large):
    large.write(".git/info/exclude", "evidence/\n")
    large.gz("done", stdin="y\n")
    assert audit(large, "main..", COMPLETE) == ([], [])


SAVED = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "no last newline": bytes.rstrip,
    "blank lines": lambda data: data + b"\n\n",
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.quick_cases("crlf", "bom")
def test_the_file_reads_the_same_however_it_was_saved(large, save):
    large.write(large.file, save((large / large.file).read_bytes()))

    large.attest(large.id)
    large.advance(large.id, "sync", "--commit")

    large.gz("ledger", "validate")
    assert audit(large, "main..", COMPLETE) == ([], [])


@pytest.mark.parametrize("harm", ["delete", "edit"])
def test_a_lost_file_is_refused_and_a_clone_restores_it(large, tmp_path, harm):
    large.gz("done", stdin="y\n")
    clone = large.clone(tmp_path / "clone")
    file = clone / large.file
    if harm == "delete":
        file.unlink()
    else:
        file.write_text(file.read_text().replace("100644", "100755"))
    assert "An evidence file is gone or was altered" in guard_refusal(clone)
    clone.commit()
    assert audit(clone, "HEAD^..") == (["EVIDENCE_LOST"], [])
    assert large.file in clone.gz("ledger", "validate", code=1).out

    assert f"Restored {large.file}" in clone.gz("ledger", "repair").out
    clone.commit()
    assert audit(clone, "HEAD~2..") == ([], [])


def test_a_file_that_was_never_committed_is_restored_too(large):
    (large / large.file).unlink()
    assert large.file in large.attest(large.id, code=1).err

    large.gz("ledger", "repair")
    large.attest(large.id)


def test_without_its_file_a_run_attests_nothing(large):
    large.gz("done", stdin="y\n")
    (large / large.file).unlink()
    squash(large)
    assert everywhere(large)[0] == ["NOT_ATTESTED", "NOT_COMPLETED"]

    follow_hint(large)
    assert everywhere(large)[0] == []
