"""A run that was merged on an approval stays unfinished, and is in nobody's way."""

import pytest

from tests.audit.support import audit, configure, gate_refusal, passes
from tests.hosts.claude.support import call_hook
from tests.support import AGENT, judge_write, stages

MERGED = "OBPI-0.1.0-01-approved"


@pytest.fixture
def verified(either):
    """One's own run, verified and committed on a branch."""
    configure(either, verify_on_stop="true")
    either.git("switch", "-qc", "approved")
    either.start("Approved")
    either.write("src/app.py", "approved\n")
    either.write("src/new.py", "new\n")
    either.gz("verify")
    either.commit()
    return either


@pytest.fixture(params=["branch", "trunk"])
def merged(verified, request, tmp_path):
    """A clone whose trunk has that run."""
    verified.git("switch", "-q", "main")
    verified.git("merge", "-q", "--squash", "approved")
    verified.commit()
    clone = verified.clone(tmp_path / "clone")
    if request.param == "branch":
        clone.git("switch", "-qc", "later")
    return clone


def test_it_covers_no_commit(merged):
    merged.write("src/app.py", "no run\n")
    assert "no run is active" in gate_refusal(merged, env=AGENT)
    assert "gz done -m " in gate_refusal(merged)


def test_until_a_trunk_has_it_it_still_does(verified):
    verified.write("src/app.py", "more\n")
    assert passes(verified, env=AGENT) == ""


def test_a_fix_by_hand_gets_its_own_run(merged):
    merged.write("src/app.py", "by hand\n")
    assert "-m MESSAGE" in merged.refusal("done")["hint"]

    merged.gz("done", "-m", "Typo", stdin="y\n")

    assert stages(merged) == {MERGED: "ceremony"}
    assert merged.git("status", "--porcelain") == ""
    assert audit(merged, "origin/main..", "--require-complete") == ([], [])


def test_someone_elses_commits_get_their_own_run(merged):
    merged.write("src/app.py", "theirs\n")
    merged.commit("Theirs")

    answer = merged.gz("done", "--json", stdin="y\n").json

    assert answer["obpi_id"] == "OBPI-0.1.0-02-theirs"
    report = merged.gz("report", "origin/main..", "--json").json
    assert ([run["title"] for run in report["runs"]], report["problems"]) == (
        ["Theirs"],
        [],
    )


def test_with_nothing_else_to_do_it_can_still_be_finished(merged):
    assert merged.gz("done", "--json", stdin="y\n").json["obpi_id"] == MERGED


def test_new_work_starts_even_once_its_files_are_gone(merged):
    merged.git("rm", "-q", "src/new.py")
    merged.commit()
    assert "`gz start " in judge_write(str(merged / "src/app.py")).reason
    merged.start("Next")


def test_the_state_names_it_and_the_agent_hears_nothing_of_it(merged):
    said = merged.gz("state").out
    assert (
        f"merged with no attestation. To take it off the list: gz abort {MERGED}"
        in said
    )
    assert "You have no active run" in said
    merged.gz("init", "--no-git-hooks")
    merged.write("src/app.py", "later\n")

    context = call_hook(merged, "SessionStart")["hookSpecificOutput"][
        "additionalContext"
    ]

    assert ("no active run" in context, MERGED in context) == (True, False)
    assert call_hook(merged, "Stop", prompt_id="first") == {}


def test_a_run_on_ones_own_trunk_is_not_merged_until_it_is_pushed(project, tmp_path):
    clone = project.clone(tmp_path / "clone")
    clone.start()
    clone.write("src/app.py", "x = 2\n")
    clone.gz("verify")
    clone.commit()
    clone.git("switch", "-qc", "above")

    assert "merged" not in clone.gz("state").out


def test_a_run_that_the_trunk_has_taken_further_is_not_called_merged(verified):
    verified.git("switch", "-qC", "main")
    verified.gz("done", stdin="y\n")
    verified.git("switch", "-q", "approved")

    assert "merged" not in verified.gz("state").out
