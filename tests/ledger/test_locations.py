"""Which branch or detached HEAD a spare copy belongs to."""

import json
import os

import pytest

from gzhooks.git.branches import remove_branch_ids
from gzhooks.ledger.spare_copies import SpareCopies
from gzhooks.pipeline.commands import Block
from gzhooks.project.config import load_project
from gzhooks.runs.session import Session
from tests.ledger.support import RESTORED, block, discard, repair, warnings

GONE = "that is gone or was replaced"


@pytest.fixture
def work(project):
    """On the branch `work`, whose one event git has discarded."""
    project.git("switch", "-qc", "work")
    project.start()
    discard(project)
    return project


def branch_ids(repo):
    return repo.git("config", "--get-regexp", "gzhooks-id", code=None).splitlines()


def hooks_see(repo):
    return SpareCopies(load_project(str(repo.root))).lines().count(b"\n")


def test_a_renamed_branch_is_the_same_and_its_old_name_is_not(work):
    work.git("branch", "-m", "renamed")
    assert hooks_see(work) == 1
    work.git("switch", "-qc", "work")
    assert hooks_see(work) == 0
    assert "recorded on the branch renamed" in repair(work)
    assert work.events() == []

    work.git("switch", "-q", "renamed")
    assert RESTORED in repair(work)


def test_a_branch_that_is_made_again_is_another(work):
    work.run("sh", "-c", "git switch main && git branch -D work && git switch -c work")
    assert GONE in repair(work)
    assert (work.events(), hooks_see(work)) == ([], 0)

    work.start("Other")
    discard(work)
    assert "Restored 1 uncommitted event" in repair(work)


def test_a_branch_that_is_reset_is_the_same(work):
    work.git("switch", "-q", "main")
    work.commit()
    work.git("switch", "-qC", "work")
    assert RESTORED in repair(work)


def test_a_copy_of_a_branch_is_another(work):
    work.git("branch", "-c", "twin")
    work.git("switch", "-q", "twin")
    assert "recorded on the branch work" in repair(work)
    work.git("switch", "-q", "work")
    assert RESTORED in repair(work)


def test_an_event_of_the_copy_never_goes_to_the_original(work):
    work.git("branch", "-c", "twin")
    work.git("switch", "-q", "twin")
    work.start("Other")
    discard(work)
    work.git("switch", "-q", "work")
    work.git("branch", "-qD", "twin")

    assert "Restored 1 uncommitted event" in repair(work)
    (warning,) = warnings(work)
    assert f"twin {GONE}" in warning["message"]


def test_nothing_is_put_back_where_two_branches_could_be_the_renamed_one(work):
    work.git("branch", "-c", "twin")
    work.git("branch", "-m", "renamed")
    for name in ("twin", "renamed"):
        work.git("switch", "-q", name)
        assert GONE in repair(work)
    assert (work.events(), len(warnings(work))) == ([], 1)


@pytest.mark.parametrize("names", [("main", "work"), ("work", "main")])
def test_nothing_is_put_back_where_one_branch_was_forced_over_another(work, names):
    work.git("switch", "-q", "main")
    work.start("Other")
    discard(work)
    work.git("switch", "-q", names[0])
    work.git("branch", "-M", *names)
    assert RESTORED not in repair(work)
    assert len(warnings(work)) == 2

    work.start("Afterwards")
    discard(work)
    assert "Restored 1 uncommitted event" in repair(work)


def test_the_same_event_on_two_branches_comes_back_on_each(project):
    obpi_id = project.start()
    project.commit()
    project.git("branch", "work")
    first = block(project, obpi_id)
    discard(project)
    project.git("switch", "-q", "work")
    assert block(project, obpi_id)["payload_hash"] == first["payload_hash"]
    repair(project)
    discard(project)

    project.git("switch", "-q", "main")
    assert RESTORED in repair(project)
    assert project.events()[1:] == [first]


def test_a_detached_head_goes_on_through_its_own_commits(project):
    project.git("switch", "-q", "--detach")
    project.start()
    discard(project)
    project.commit("Detached")
    assert RESTORED in repair(project)


def test_a_later_commit_of_a_branch_is_not_that_detached_head(project):
    project.git("switch", "-q", "--detach")
    project.start()
    discard(project)
    project.git("switch", "-q", "main")
    project.commit("Later")
    project.git("switch", "-q", "--detach")
    assert "recorded on a detached HEAD" in repair(project)
    assert project.events() == []


def test_the_id_is_written_once_and_only_with_a_copy(project):
    repair(project)
    assert branch_ids(project) == []
    obpi_id = project.start()
    (first,) = branch_ids(project)
    block(project, obpi_id)
    assert branch_ids(project) == [first]


def test_a_command_that_waited_keeps_the_id_that_another_wrote(project):
    obpi_id = project.start()
    project.commit()
    project.git("switch", "-qc", "work")
    with Session(load_project(str(project.root)), print) as waiting:
        block(project, obpi_id)
        written = branch_ids(project)
        discard(project)

        waiting.record(obpi_id, Block("Later", None))
    assert branch_ids(project) == written
    assert [event["revision"] for event in project.events()] == [1, 2, 3]


def test_without_a_writable_config_a_branch_goes_by_its_name(project):
    project.write(".git/config.lock", "")
    project.start()
    assert branch_ids(project) == []
    discard(project)
    assert RESTORED in repair(project)


def test_a_copy_without_an_id_goes_by_name(work):
    (file,) = work.root.glob(".git/gzhooks/pending-*")
    copy = json.loads(file.read_text())
    del copy["branch_id"]
    file.write_text(json.dumps(copy) + "\n")
    work.git("switch", "-q", "main")
    assert "recorded on the branch work" in repair(work)
    work.git("switch", "-q", "work")
    assert RESTORED in repair(work)


def test_a_name_that_is_not_utf8(project):
    name = os.fsdecode(b"caf\xe9")
    if project.run("git", "switch", "-qc", name, code=None).code:
        pytest.skip("this file system takes only UTF-8 names")
    project.start()
    discard(project)
    assert RESTORED in repair(project)


def test_the_ids_can_be_removed(work):
    work.git("branch", "-c", "a.b/Twin")
    work.git("config", "--add", "branch.work.gzhooks-id", "another")
    work.git("config", "branch.work.description", "Kept")

    assert branch_ids(work)
    remove_branch_ids(str(work.root))
    assert branch_ids(work) == []
    remove_branch_ids(str(work.root))  # With none left, this is no error.
    assert work.git("config", "branch.work.description") == "Kept"
