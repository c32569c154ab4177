import pytest

from tests.ledger.support import RESTORED, copies, discard, repair
from tests.support import Repo

DISCARDS = {
    "checkout": "git checkout -- . && git clean -qfd .gzkit",
    "reset": "git add .gzkit && git reset -q --hard",
    "stash and pop, then reset": (
        "git stash -qu && git stash pop -q && git add .gzkit && git reset -q --hard"
    ),
    "dropped stash": "git add .gzkit && git stash -q && git stash drop -q",
}


@pytest.mark.parametrize("command", DISCARDS.values(), ids=DISCARDS)
def test_discarded_events_are_put_back_once(either, command):
    either.advance(obpi_id := either.start(), "verify")
    events = either.events()
    either.run("sh", "-c", command)
    assert either.events() == []

    assert f"Restored {len(events)} uncommitted events of {obpi_id}" in repair(either)
    assert repair(either) == ""
    assert either.events() == events


@pytest.mark.parametrize(
    "command",
    [
        ("obpi", "block", "0.1.0-01", "--reason", "Waiting"),
        ("obpi", "pipeline", "0.1.0-01", "--from=verify"),
        ("obpi", "abort", "0.1.0-01", "--reason", "No"),
        ("ledger", "repair"),
    ],
)
def test_the_next_writing_command_puts_them_back_first(project, command):
    project.start()
    (started,) = project.events()
    discard(project)

    assert RESTORED in project.gz(*command).text
    assert project.events()[0] == started
    project.gz("ledger", "validate")


def test_reading_puts_nothing_back(project):
    project.start()
    discard(project)
    assert (project.state(), project.judge("src/app.py"), project.events()) == (
        {},
        "deny",
        [],
    )


def test_only_the_uncommitted_events_come_back(either):
    obpi_id = either.start()
    either.commit()
    either.gz("obpi", "block", obpi_id, "--reason", "Waiting")
    events = either.events()
    either.git("reset", "-q", "--hard")

    assert "Restored 1 uncommitted event of" in repair(either)
    assert either.events() == events


def test_other_commits_do_not_stand_for_the_events(project):
    project.start()
    for text in ("one", "two"):
        project.write("README.md", text)
        project.git("commit", "-qm", text, "README.md")
        assert repair(project) == ""
    project.git("reset", "-q", "--hard", "HEAD~2")
    assert RESTORED in repair(project)


def test_a_copy_is_dropped_once_a_commit_holds_the_event(either):
    either.start()
    assert copies(either) == 1
    either.commit()
    repair(either)
    assert copies(either) == 0


@pytest.mark.parametrize("seen", [True, False], ids=["seen", "unseen"])
@pytest.mark.parametrize("command", ["reset -q --hard HEAD^", "revert --no-edit HEAD"])
def test_removing_committed_events_is_gits_business(project, command, seen):
    project.start()
    project.commit()
    if seen:
        repair(project)
    project.git(*command.split())

    assert (repair(project), project.events(), copies(project)) == ("", [], 0)


def test_a_stashed_event_is_not_brought_in(either):
    either.start()
    events = either.events()
    either.git("stash", "-qu")
    either.write("README.md", "on top of that stash")
    either.git("stash", "-q")
    assert (repair(either), either.events()) == ("", [])

    either.git("stash", "pop", "-q", "stash@{1}")
    assert either.events() == events
    discard(either)
    assert RESTORED in repair(either)


def test_an_event_committed_on_another_branch_is_not_brought_in(either):
    either.start()
    either.git("switch", "-qc", "work")
    either.commit()
    either.git("switch", "-q", "main")
    assert (repair(either), either.events()) == ("", [])


def test_an_event_comes_back_only_on_its_own_branch(project):
    project.start()
    discard(project)
    for elsewhere in ("--create=other", "--detach"):
        project.git("switch", "-q", elsewhere)
    assert "recorded on the branch main" in repair(project)
    assert project.events() == []

    project.git("switch", "-q", "main")
    assert RESTORED in repair(project)


def test_a_copy_follows_its_event_to_a_new_branch(project):
    obpi_id = project.start()
    project.git("switch", "-qc", "work")
    project.gz("obpi", "block", obpi_id, "--reason", "Waiting")
    discard(project)

    assert "Restored 2 uncommitted events" in repair(project)


def test_one_detached_head_is_not_another(project):
    project.git("switch", "-q", "--detach")
    place = project.commit("Detached")
    project.start()
    discard(project)
    project.git("switch", "-q", "--detach", "main")
    assert f"on a detached HEAD at {place[:12]}" in repair(project)
    assert project.events() == []

    project.git("switch", "-q", "--detach", place)
    assert RESTORED in repair(project)


def test_each_worktree_and_each_project_has_its_own_copies(project, tmp_path):
    project.write("app/src/main.py", "")
    project.init("app").git(
        "worktree", "add", "-q", "--force", tmp_path / "other", "main"
    )
    other, app = Repo(tmp_path / "other"), Repo(tmp_path / "other/app")
    app.start()
    discard(app)

    assert repair(project) == repair(Repo(project / "app")) == repair(other) == ""
    assert RESTORED in repair(app)


def test_a_repository_with_no_commit_yet(tmp_path):
    repo = Repo(tmp_path)
    repo.git("init", "-q")
    repo.gz("init", "--no-git-hooks")
    repo.git("add", "-A")
    repo.start()
    repo.git("checkout", "--", ".")
    assert RESTORED in repair(repo)

    repo.commit()
    repair(repo)
    assert copies(repo) == 0


def test_an_event_committed_with_crlf_is_seen(project):
    project.start()
    ledger = project / ".gzkit/ledger.jsonl"
    ledger.write_bytes(ledger.read_bytes().replace(b"\n", b"\r\n"))
    project.commit()
    project.git("reset", "-q", "--hard", "HEAD^")
    assert repair(project) == ""


def test_a_damaged_copy_costs_only_itself(project):
    project.start()
    (file,) = project.root.glob(".git/gzhooks/pending-*")
    file.write_bytes(b"\xff torn\n" + file.read_bytes())
    discard(project)
    assert RESTORED in repair(project)
