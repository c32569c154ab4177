"""A revert is known by what it undoes, and the run that it undid can still be read."""

import pytest

from tests.audit.support import complete
from tests.change.support import F, G, everywhere, long


def land(repo, how):
    """Merge the branch `work` as a forge would, and start one that undoes it all."""
    before = repo.git("rev-parse", "main")
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--no-edit", how, "work")
    if how == "--squash":
        repo.commit("The request")
    repo.git("switch", "-qc", "undo")
    repo.git("restore", "--source", before, "--staged", "--worktree", ".")


@pytest.mark.parametrize("how", ["--no-ff", "--squash", "--ff-only"])
@pytest.mark.parametrize(
    "message", ["This reverts merge request !1", "Reverts org/repo#1", "Undo"]
)
@pytest.mark.quick_cases(
    "This reverts merge request !1---no-ff",
    "Reverts org/repo#1---squash",
    "Undo---ff-only",
)
def test_a_forges_revert_of_a_whole_request_passes(work, how, message):
    complete(work, {F: long(line5="one")})
    complete(work, {G: long(line5="two")}, title="More")
    land(work, how)
    work.commit(message)

    assert everywhere(work) == ([], ["revert"])


def test_so_does_one_of_a_request_with_no_run(work):
    work.write(F, long(line5="hotfix"))
    work.commit("Hotfix\n\nOBPI-Waiver: it is down")
    land(work, "--no-ff")
    work.commit("Put it back")
    assert everywhere(work)[0] == ["NO_RUN", "NOT_COMPLETED"]

    work.git("commit", "--amend", "-m", "Reverts org/repo#1")
    assert everywhere(work) == ([], ["revert"])


@pytest.mark.parametrize("extra", [{F: long(line5="one")}, {"src/new.py": ""}])
def test_one_that_undoes_less_or_does_more_may_take_no_event(work, extra):
    complete(work, {F: long(line5="one"), G: long(line5="two")})
    land(work, "--no-ff")
    for path, text in extra.items():
        work.write(path, text)
    work.commit("Reverts org/repo#1")

    assert "EVENT_DROPPED" in everywhere(work)[0]


def test_the_log_still_tells_of_a_reverted_run(either):
    obpi_id = either.start("Login")
    either.write("src/app.py", "x = 2\n")
    either.gz("done", stdin="y\n")
    made = either.git("rev-parse", "HEAD")
    either.git("revert", "--no-edit", made)
    revert = either.git("rev-parse", "HEAD")
    assert either.events() == []

    for command in (["log"], ["log", "login"], ["obpi", "log", obpi_id]):
        (run,) = either.gz(*command, "--json").json["runs"]
        assert (run["commit"], run["reverted_in"]) == (made, revert)
        assert f"reverted in {revert[:10]}" in either.gz(*command).out
    assert "attested by Dev One" in either.gz("log", "login").out

    either.git("revert", "--no-edit", revert)
    (run,) = either.gz("log", "--json").json["runs"]
    assert (run["outcome"], run["reverted_in"]) == ("completed", None)
