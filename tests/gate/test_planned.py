"""`gate = "planned"`: outside a run, only the newest audited plan's scope is shut."""

import json
import os

import pytest

from tests.gzkit.rows import (
    FIRST,
    SECOND,
    append,
    as_gzkit_project,
    completion,
    launch,
    row,
    write_brief,
)
from tests.support import write_call

PATH, SHORT = "src/first/a.py", "OBPI-0.1.0-01"


@pytest.fixture
def beside(repo):
    return as_gzkit_project(repo).init()


def audit(repo, obpi_id=FIRST, verdict="PASS", *, name=None, mtime=None):
    name = f"-{obpi_id}" if name is None else name
    text = json.dumps({"obpi_id": obpi_id, "verdict": verdict}, indent=2)
    file = repo.write(f".claude/plans/.plan-audit-receipt{name}.json", text)
    if mtime:
        os.utime(file, (mtime, mtime))
    return file


def test_a_pass_closes_its_briefs_scope_until_a_run_starts(beside):
    assert beside.judge(PATH) == "pass"
    audit(beside)
    assert beside.hook(write_call(beside / PATH), code=2).err.endswith(
        f"gzhooks obpi pipeline {FIRST}\n"
    )
    assert beside.judge("src/app.py") == "pass"
    beside.gz("obpi", "pipeline", FIRST)
    assert beside.judge(PATH) == "pass"
    beside.gz("obpi", "abort", FIRST, "--reason", "Dropped")
    assert beside.judge(PATH) == "deny"


def test_it_works_without_gzkit(project):
    project.write(".gzkit/hooks.toml", 'gate = "planned"')
    write_brief(project)
    audit(project)
    assert (project.judge(PATH), project.judge("src/app.py")) == ("deny", "pass")


def test_only_the_newest_receipt_counts(beside):
    audit(beside, name="", mtime=100)
    assert beside.judge(PATH) == "deny"
    audit(beside, SECOND, mtime=200)
    assert (beside.judge(PATH), beside.judge("src/second/a.py")) == ("pass", "deny")
    audit(beside, name="", mtime=300)
    assert beside.judge(PATH) == "deny"
    audit(beside, verdict="FAIL", name="", mtime=300)
    assert (beside.judge(PATH), beside.judge("src/second/a.py")) == ("pass", "pass")


def test_a_short_id_matches_the_long_one_even_if_two_briefs_share_it(beside):
    audit(beside, SHORT)
    assert beside.judge(PATH) == "deny"
    write_brief(beside, f"{SHORT}-another", "src/**")
    append(beside, launch())
    beside.forget()
    assert (beside.judge(PATH), beside.judge("src/app.py")) == ("pass", "pass")


def complete_here(repo):
    repo.advance(FIRST, "verify")
    repo.attest(FIRST)
    repo.advance(FIRST, "sync", "--commit")


@pytest.mark.parametrize(
    "finish",
    [
        complete_here,
        lambda repo: append(repo, completion()),
        lambda repo: append(repo, completion(SHORT)),
        lambda repo: append(repo, row("obpi_withdrawn")),
        lambda repo: write_brief(repo, status="attested_completed"),
    ],
    ids=["here", "in gzkit", "by short id", "withdrawn", "in the brief"],
)
def test_a_finished_obpis_receipt_blocks_nothing(beside, finish):
    audit(beside)
    assert beside.judge(PATH) == "deny"
    finish(beside)
    assert beside.judge(PATH) == "pass"


def test_a_receipt_follows_a_rename_until_its_id_is_used_again(beside):
    old = "OBPI-0.0.9-01-old"
    audit(beside, old)
    assert beside.judge(PATH) == "pass"
    append(beside, row("artifact_renamed", old, new_id=FIRST))
    assert beside.judge(PATH) == "deny"
    write_brief(beside, old, "src/old/**")
    assert (beside.judge(PATH), beside.judge("src/old/a.py")) == ("pass", "deny")


def test_a_receipt_as_windows_saves_it_counts(beside):
    receipt = audit(beside)
    receipt.write_bytes(receipt.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert beside.judge(PATH) == "deny"


@pytest.mark.parametrize(
    "text", ["", "[1]", '{"verdict": "PASS"}', '{"obpi_id": 1, "verdict": "PASS"}']
)
def test_a_damaged_receipt_is_no_pass(beside, text):
    audit(beside).write_text(text)
    assert beside.judge(PATH) == "pass"


def test_a_real_receipt(beside, corpus):
    audit(beside).write_bytes((corpus / "gzkit/launched/receipt.json").read_bytes())
    assert beside.judge(PATH) == "deny"
