"""`gz doctor` names events that are in no ledger, and there is a way out for each."""

import pytest

from tests.ledger.support import (
    RESTORED,
    abort,
    block,
    copies,
    discard,
    diverge,
    doctors_warnings,
    repair,
    warnings,
)
from tests.support import Repo


def discarded(repo, obpi_id):
    event = block(repo, obpi_id)
    discard(repo)
    return event


def stashed(repo, obpi_id):
    event = block(repo, obpi_id)
    repo.git("stash", "-qu")
    repo.write("README.md", "in a later stash")
    repo.git("stash", "-q")
    return event


def on_another_branch(repo, obpi_id):
    repo.git("switch", "-qc", "it's;$(odd)")
    event = discarded(repo, obpi_id)
    repo.git("switch", "-q", "work")
    return event


def on_a_branch_in_another_worktree(repo, obpi_id):
    event = on_another_branch(repo, obpi_id)
    repo.worktree("../other", "--detach").git("switch", "-q", "it's;$(odd)")
    return event


def without_predecessor(repo, obpi_id):
    repo.git("switch", "-q", "main")
    block(repo, obpi_id, "On main")
    repo.commit()
    repo.git("switch", "-q", "work")
    repo.git("merge", "main", code=1)
    event = block(repo, obpi_id)
    abort(repo, "merge")
    return event


def on_a_deleted_branch(repo, obpi_id):
    repo.git("switch", "-qc", "deleted")
    block(repo, obpi_id, "Committed")
    repo.commit()
    event = discarded(repo, obpi_id)
    repo.git("switch", "-q", "work")
    repo.git("branch", "-qD", "deleted")
    return event


def on_a_detached_head(repo, obpi_id):
    repo.git("switch", "-q", "--detach")
    event = discarded(repo, obpi_id)
    repo.git("switch", "-q", "work")
    return event


def committed_on_a_detached_head(repo, obpi_id):
    repo.git("switch", "-q", "--detach")
    event = block(repo, obpi_id)
    repo.commit()
    repair(repo)
    repo.git("switch", "-q", "work")
    return event


def committed_on_a_deleted_branch(repo, obpi_id):
    event = committed_on_a_detached_head(repo, obpi_id)
    repo.git("branch", "deleted", "HEAD@{1}")
    assert warnings(repo) == []
    repo.git("branch", "-qD", "deleted")
    return event


WAYS = {
    discarded: "were discarded by git",
    stashed: "are in the stash",
    on_another_branch: "were recorded on the branch it's;$(odd)",
    on_a_branch_in_another_worktree: "were recorded on the branch it's;$(odd)",
    without_predecessor: "follow an event that this ledger lacks",
    on_a_deleted_branch: "a branch deleted that is gone",
    on_a_detached_head: "on a detached HEAD",
    committed_on_a_detached_head: "only in commits that no branch holds",
    committed_on_a_deleted_branch: "only in commits that no branch holds",
}
every_way = pytest.mark.parametrize("strand", WAYS)


def stored(repo):
    files = [*repo.root.glob(".git/gzhooks/*"), repo / ".git/config"]
    return repo.events(), [file.read_bytes() for file in files if file.is_file()]


@every_way
@pytest.mark.quick_cases("discarded", "on_a_deleted_branch")
def test_doctor_names_the_event_and_its_fix_works_as_typed(project, strand):
    event = strand(project, diverge(project))
    before = stored(project)
    (warning,) = doctors_warnings(project)
    assert stored(project) == before
    assert WAYS[strand] in warning["message"]
    assert event["event_id"] in warning["message"]

    project.run("sh", "-c", warning["fix"])
    assert event in project.events()
    assert warnings(project) == []
    project.gz("ledger", "validate")


@every_way
@pytest.mark.quick_cases(
    "file-discarded",
    "folder-stashed",
    "file-on_another_branch",
    "file-without_predecessor",
    "folder-on_a_deleted_branch",
    "folder-committed_on_a_detached_head",
)
def test_a_claimed_event_is_here_with_its_predecessors(either, strand):
    obpi_id = diverge(either)
    event = strand(either, obpi_id)
    answer = either.gz("ledger", "repair", "--claim", "0.1.0-01", "--json").json
    assert f"of {obpi_id}." in answer["changes"][0]
    assert answer["problems"] == []
    assert either.events()[-1] == event
    assert either.state()[obpi_id]["blockers"]


def test_a_claimed_event_belongs_to_this_branch(project):
    obpi_id = diverge(project)
    on_a_deleted_branch(project, obpi_id)
    project.gz("ledger", "repair", "--claim", obpi_id)
    events = project.events()
    discard(project)

    assert "Restored 2 uncommitted events" in repair(project)
    assert project.events() == events


@every_way
@pytest.mark.quick_cases(
    "discarded", "stashed", "on_another_branch", "committed_on_a_deleted_branch"
)
def test_an_event_that_is_set_aside_is_kept_and_left_alone(project, strand):
    obpi_id = diverge(project)
    event = strand(project, obpi_id)
    said = project.gz("ledger", "repair", "--set-aside", obpi_id).out

    (file,) = project.root.glob(".gzkit/set-aside/stranded-*")
    assert file.name in said
    assert event["payload_hash"] in file.read_text()
    assert (repair(project), warnings(project), copies(project)) == ("", [], 0)
    assert event not in project.events()
    assert project.git("status", "--porcelain") == ""


def test_a_fix_that_git_would_refuse_says_what_comes_first(project):
    on_another_branch(project, diverge(project))
    project.write("README.md", "edited")
    assert warnings(project)[0]["fix"].startswith("Commit your changes, then run: git")
    discard(project)
    project.git("rebase", "main", code=1)
    assert warnings(project)[0]["fix"].startswith("Finish or abort the rebase, then")


@pytest.mark.parametrize("flag", ["--claim", "--set-aside"])
@pytest.mark.parametrize("typed", ["0.1.0-07", "", "../x"])
def test_an_obpi_with_nothing_stranded_is_refused(project, flag, typed):
    obpi_id = project.start()
    assert project.refusal("ledger", "repair", flag, typed)["code"] == (
        "NOTHING_STRANDED"
    )
    discard(project)
    assert obpi_id in project.refusal("ledger", "repair", flag, typed)["hint"]


def test_only_the_named_obpi_is_claimed(project):
    project.git("switch", "-q", "--detach")
    first = project.start()
    block(project, first)
    second = project.start("Other", "tests/**")
    discard(project)
    project.git("switch", "-q", "main")

    project.gz("ledger", "repair", "--claim", second)
    assert {event["id"] for event in project.events()} == {second}
    (warning,) = warnings(project)
    assert first in warning["message"]


@pytest.mark.parametrize("holder", ["branch", "remote branch", "worktree"])
def test_a_squashed_branch_is_not_named(either, holder):
    either.git("switch", "-qc", "work")
    either.start()
    either.commit()
    either.git("switch", "-q", "main")
    other = either.worktree("../other", "-b", "trunk")
    other.git("merge", "-q", "--squash", "work")
    either.git("branch", "-qD", "work")
    if holder != "worktree":
        other.commit("Squashed")
        either.git("worktree", "remove", "--force", other.root)
    if holder == "remote branch":
        either.git("update-ref", "refs/remotes/origin/trunk", "trunk")
        either.git("branch", "-qD", "trunk")

    assert (either.events(), warnings(either)) == ([], [])


def test_many_events_take_few_lines(project):
    for number in range(7):
        obpi_id = project.start(f"Work {number}")
        for reason in range(7 if number == 0 else 1):
            block(project, obpi_id, f"Reason {number}.{reason}")
    discard(project)

    first, *_, last = found = warnings(project)
    assert len(found) == 6
    assert first["message"].endswith(":r5 and 3 more.")
    assert obpi_id in last["message"]
    assert RESTORED in project.run("sh", "-c", first["fix"]).err


def test_a_damaged_ledger_is_reported_once(project):
    project.start()
    with open(project / ".gzkit/ledger.jsonl", "a") as ledger:
        ledger.write("not a row\n")
    findings = project.gz("doctor", "--json", code=1).json["findings"]
    assert [each["status"] for each in findings if each["check"] == "ledger"] == [
        "fault"
    ]


def fail_and_abort_in_a_worktree(project, folder):
    linked = project.worktree(folder, "-b", "side")
    linked.start(verify=["false"])
    linked.gz("verify", code=1)
    linked.gz("abort")
    return linked


@pytest.mark.parametrize("way_back", ["switch", "claim", "a new worktree"])
@pytest.mark.quick_cases("file-claim", "folder-a new worktree")
def test_spare_copies_outlive_their_worktree(either, tmp_path, way_back):
    linked = fail_and_abort_in_a_worktree(either, tmp_path / "linked")
    events = linked.events()
    assert warnings(either) == []

    either.git("worktree", "remove", "--force", linked.root)

    (warning,) = warnings(either)
    assert "were recorded on the branch side" in str(warning)
    repo = either
    if way_back == "claim":
        repo.gz("ledger", "repair", "--claim", events[0]["id"])
    elif way_back == "switch":
        repo.git("switch", "-q", "side")
    else:
        repo.git("worktree", "add", "-q", tmp_path / "another", "side")
        repo = Repo(tmp_path / "another")
    repo.gz("state", "--repair")
    assert (repo.events(), warnings(either)) == (events, [])

    repo.commit()
    repo.gz("state", "--repair")
    assert list(either.root.glob(".git/gzhooks/pending-*")) == []


def test_a_worktrees_copies_are_still_read_where_0_2_0_kept_them(project, tmp_path):
    linked = fail_and_abort_in_a_worktree(project, tmp_path / "linked")
    events = linked.events()
    (file,) = project.root.glob(".git/gzhooks/pending-*")
    older = f".git/worktrees/linked/gzhooks/{file.name.replace('-linked', '')}"
    project.write(older, file.read_bytes())
    file.unlink()
    linked.git("reset", "-q", "--hard")

    linked.gz("state", "--repair")

    assert linked.events() == events
    linked.start("More")
    assert (file.exists(), (project / older).exists()) == (True, False)
