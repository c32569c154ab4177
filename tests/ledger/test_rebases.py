"""Events that are written while a rebase or a merge has stopped at a conflict."""

import pytest

from gzhooks.ledger.spare_copies import SpareCopies
from gzhooks.project.config import load_project
from tests.ledger.support import (
    RESTORED,
    abort,
    block,
    commit_line,
    continue_rebase,
    copies,
    discard,
    diverge,
    repair,
    turn_reflogs_off,
    warnings,
)


@pytest.mark.parametrize("backend", ["--merge", "--apply"])
def test_an_event_from_an_aborted_rebase_is_put_back(either, backend):
    obpi_id = diverge(either)
    either.git("rebase", backend, "main", code=1)
    event = block(either, obpi_id)
    either.git("rebase", "--abort")
    assert event not in either.events()

    assert "Restored 1 uncommitted event" in repair(either)
    assert event in either.events()
    assert warnings(either) == []


def test_it_does_not_go_to_the_branch_that_was_rebased_onto(project):
    obpi_id = diverge(project)
    project.git("rebase", "main", code=1)
    event = block(project, obpi_id)
    project.git("rebase", "--abort")

    for place in (["main"], ["--detach", "main"]):
        project.git("switch", "-q", *place)
        assert "recorded on the branch work" in repair(project)
        assert event not in project.events()


def test_the_users_language_and_the_branchs_name_do_not_matter(project):
    obpi_id = diverge(project, "größe/a.b)")
    project.git("config", "column.ui", "always")
    project.git("rebase", "main", code=1)
    german = {"LANGUAGE": "de", "LC_ALL": "C.UTF-8"}
    project.gz("obpi", "block", obpi_id, "--reason", "Waiting", env=german)
    project.git("rebase", "--abort")
    assert RESTORED in repair(project)


@pytest.mark.parametrize("reflogs", [True, False], ids=["reflogs", "no reflogs"])
@pytest.mark.parametrize("seen", [True, False], ids=["seen", "unseen"])
@pytest.mark.quick_cases("file-seen-no reflogs", "folder-unseen-reflogs")
def test_a_commit_of_the_aborted_rebase_does_not_stand_for_it(either, seen, reflogs):
    obpi_id = diverge(either)
    if not reflogs:
        turn_reflogs_off(either)
    either.git("rebase", "main", code=1)
    event = block(either, obpi_id)
    continue_rebase(either, "settled", code=1)
    if seen:
        assert repair(either) == ""
    abort(either, "rebase")

    for _ in range(2):
        assert RESTORED in repair(either)
        assert event in either.events()
        discard(either)


def test_nor_does_a_stash_that_was_made_on_that_commit(project):
    obpi_id = diverge(project)
    project.git("rebase", "main", code=1)
    block(project, obpi_id)
    continue_rebase(project, "settled", code=1)
    project.write("notes.txt", "untracked")
    project.git("add", "README.md")
    project.git("stash", "-qu")
    project.git("rebase", "--abort")
    assert RESTORED in repair(project)


def test_a_finished_rebase_leaves_no_copy(either):
    obpi_id = diverge(either)
    either.git("rebase", "main", code=1)
    event = block(either, obpi_id)
    continue_rebase(either, "settled", code=1)
    repair(either)
    continue_rebase(either, "settled again", code=0)

    assert (repair(either), copies(either), warnings(either)) == ("", 0, [])
    assert either.events().count(event) == 1


def test_a_run_that_is_completed_in_an_aborted_rebase_stays_completed(any_commits):
    repo = any_commits
    repo.write("README.md", "to be edited\n")
    repo.commit()
    stop = {"GIT_SEQUENCE_EDITOR": "echo break >>"}
    repo.git("rebase", "-i", "HEAD^", env=stop)
    obpi_id = repo.start()
    repo.write("src/app.py", "x = 2\n")
    repo.advance(obpi_id, "verify")
    repo.attest(obpi_id)
    repo.advance(obpi_id, "sync", "--commit")
    events = repo.events()
    assert events[-1]["event"] == "pipeline-completed"
    repair(repo)
    assert SpareCopies(load_project(str(repo.root))).completed() == []
    repo.git("rebase", "--abort")

    assert RESTORED in repair(repo)
    assert repo.events() == events


def test_the_rebase_of_a_detached_head_is_that_head(project):
    obpi_id = diverge(project)
    project.git("switch", "-q", "--detach")
    origin = commit_line(project, "third")
    project.git("rebase", "main", code=1)
    event = block(project, obpi_id)
    project.git("rebase", "--abort")
    project.git("switch", "-q", "--detach", "main")
    assert RESTORED not in repair(project)

    project.git("switch", "-q", "--detach", origin)
    assert RESTORED in repair(project)
    assert event in project.events()


@pytest.mark.parametrize("start", [["work"], ["--detach"]], ids=["branch", "detached"])
def test_an_event_that_is_discarded_in_a_rebase_comes_back_in_it(project, start):
    obpi_id = diverge(project)
    project.git("switch", "-q", *start)
    project.git("rebase", "main", code=1)
    event = block(project, obpi_id)
    project.git("reset", "-q", "--hard")
    assert (
        event["payload_hash"].encode()
        in SpareCopies(load_project(str(project.root))).lines()
    )
    assert RESTORED in repair(project)


def test_an_event_from_an_aborted_merge_is_put_back(either):
    obpi_id = diverge(either)
    either.git("merge", "main", code=1)
    event = block(either, obpi_id)
    abort(either, "merge")
    assert RESTORED in repair(either)
    assert event in either.events()


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_an_event_waits_for_its_predecessor(either, operation):
    obpi_id = diverge(either)
    either.git("switch", "-q", "main")
    block(either, obpi_id, "On main")
    either.commit()
    either.git("switch", "-q", "work")
    either.git(operation, "main", code=1)
    event = block(either, obpi_id)
    abort(either, operation)

    assert "follow an event that this ledger lacks" in repair(either)
    assert len(either.events()) == 1
    (warning,) = warnings(either)
    assert event["event_id"] in warning["message"]

    either.git("merge", "-q", "--no-edit", "-Xours", "main")
    assert RESTORED in repair(either)
    either.gz("ledger", "validate")


def test_what_an_aborted_merge_brought_in_does_not_come_back(project):
    obpi_id = diverge(project)
    turn_reflogs_off(project)
    event = block(project, obpi_id)
    project.commit()
    project.git("switch", "-q", "main")
    project.git("merge", "work", code=1)
    repair(project)
    abort(project, "merge")
    project.git("branch", "-qD", "work")

    assert repair(project) == ""
    assert event not in project.events()
