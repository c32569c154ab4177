"""What is not the agent's doing, and is not held against it."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.watch.support import Chat, let_time_pass


@pytest.fixture
def branched(project):
    """`other` has changed a file, added one and finished a run. `main` has moved on."""
    project.git("switch", "-qc", "other")
    project.start()
    project.write("src/app.py", "x = 'other'\n")
    project.write("src/added.py", "")
    project.gz("done", stdin="y\n")
    project.git("switch", "-q", "main")
    project.write("README.md", "# Moved on\n")
    project.commit()
    let_time_pass()
    return project


def test_what_was_changed_before_the_conversation_is_not_reported(project):
    project.write("src/app.py", "the user's\n")
    project.write("src/draft.py", "the user's\n")
    chat = Chat(project).begin()

    assert chat.run("true") == ""
    assert chat.run("touch src/*.py; git add src") == ""
    assert chat.run("git stash -q") == ""
    assert chat.run("git stash pop -q") == ""


def test_a_further_change_to_such_a_file_is_reported_with_no_command_to_discard_it(
    project,
):
    project.write("src/app.py", "the user's\n")

    told = Chat(project).begin().run("echo more >> src/app.py")

    assert "Do not restore src/app.py with git" in told
    assert "git restore" not in told


@pytest.mark.parametrize(
    "commands",
    [
        ["git switch -q other", "git switch -q main"],
        ["git merge -q other -m Merge"],
        ["git merge -q --no-commit other", "git merge --abort"],
        ["git merge -q --no-commit other", "true", "git commit -qm Merge"],
        ["git merge -q --squash other"],
        ["git cherry-pick -n other"],
        ["git rebase -q other"],
        ["git reset -q --hard other"],
        ["git reset -q other"],
        ["git merge -q other -m Merge", "git reset -q --soft HEAD~"],
    ],
    ids=" ; ".join,
)
@pytest.mark.quick_cases("git merge -q other -m Merge", "git reset -q other")
def test_what_git_brings_in_is_not_reported(branched, commands):
    chat = Chat(branched).begin()

    assert [chat.run(command) for command in commands] == [""] * len(commands)


@pytest.mark.parametrize("verb", ["merge", "rebase", "cherry-pick"])
@pytest.mark.parametrize("in_worktree", [False, True])
@pytest.mark.quick_cases("True-rebase")
def test_nor_is_a_conflict(branched, tmp_path, verb, in_worktree):
    branched.write("src/app.py", "x = 'main'\n")
    branched.commit()
    place = branched.worktree(tmp_path / "side") if in_worktree else branched
    chat = Chat(place).begin()

    assert chat.run(f"git {verb} other", code=1) == ""
    assert "UU src/app.py" in place.git("status", "--porcelain")
    assert "opens them: tests/test_app.py\n" in chat.run("echo 2 > tests/test_app.py")


def test_nor_is_a_stash_that_conflicts(project):
    project.write("src/app.py", "stashed")
    project.write("tests/test_app.py", "stashed")
    project.git("stash", "-q")
    project.write("src/app.py", "committed")
    project.commit()

    assert Chat(project).begin().run("git stash pop -q", code=1) == ""


def test_a_stash_from_another_day_is_reported_with_no_command_to_discard_it(project):
    project.write("src/app.py", "the user's\n")
    project.git("stash", "-q")

    assert "Do not restore src/app.py" in Chat(project).begin().run("git stash pop -q")


def test_uncommitted_work_that_a_rebase_merges_anew_is_not_reported(branched):
    lines = "".join(f"line {number}\n" for number in range(20))
    branched.git("switch", "-q", "other")
    branched.write("src/long.py", lines)
    base = branched.commit()
    branched.write("src/long.py", "first\n" + lines)
    branched.commit()
    branched.git("switch", "-qc", "mine", base)
    branched.write("src/long.py", lines + "the user's\n")
    branched.start("Mine", "docs/**")
    chat = Chat(branched).begin()

    assert chat.run("git rebase -q --autostash other") == ""
    assert (branched / "src/long.py").read_text() == f"first\n{lines}the user's\n"


def test_a_change_beside_a_checkout_is_still_reported(branched):
    chat = Chat(branched).begin()

    told = chat.run("git switch -q other && echo 2 > tests/test_app.py")

    assert "opens them: tests/test_app.py\n" in told


def test_an_edit_under_a_run_is_not_reported_once_the_run_has_ended(project, chat):
    assert chat.run("gz start Login --allow 'src/**'") == ""
    project.write("src/app.py", "by the Edit tool\n")

    assert chat.run("gz abort --reason 'Not now'") == ""
    assert "src/app.py" in chat.run("echo 2 > src/app.py")


@pytest.mark.parametrize("was_seen_dirty", [False, True])
def test_a_change_after_a_human_has_finished_the_run_is_reported(
    project, chat, was_seen_dirty
):
    chat.run("gz start Login --allow 'src/**'")
    project.write("src/app.py", "by the Edit tool\n")
    if was_seen_dirty:
        chat.run("true")
    project.gz("done", stdin="y\n")

    assert "opens them: src/app.py\n" in chat.run("echo more >> src/app.py")


def test_a_file_that_a_new_rule_guards_is_not_reported(project):
    project.write("docs/draft.md", "the user's\n")
    let_time_pass()
    chat = Chat(project).begin()

    told = chat.run("echo 'guarded = [\"docs/**\"]' > .gzkit/hooks.toml")

    assert "draft.md" not in told


@pytest.mark.parametrize("loss", ["never began", "deleted", "damaged"])
@pytest.mark.quick_cases("damaged")
def test_without_a_memory_only_what_changed_during_the_command_is_reported(
    project, loss
):
    project.write("src/app.py", "the user's\n")
    chat = Chat(project) if loss == "never began" else Chat(project).begin()
    if loss == "deleted":
        project.forget()
    for file in project.root.glob(".gzkit/cache/watch/*"):
        file.write_bytes(file.read_bytes()[:-9])
    time.sleep(1.1)

    told = chat.run("echo 2 > tests/test_app.py")

    assert "opens them: tests/test_app.py\n" in told
    assert "git restore" not in told
    assert project.git("status", "--porcelain", ".gzkit") == ""


def test_each_conversation_has_its_own_memory(project, chat):
    project.write("src/app.py", "2\n")
    second = Chat(project, session="two").begin()

    assert second.look() == ""
    assert "src/app.py" in chat.look()


def test_subagents_that_look_at_once_are_told_once(project, chat):
    project.write("src/app.py", "2\n")

    with ThreadPoolExecutor(6) as pool:
        told = list(pool.map(lambda _: chat.look(), range(6)))

    assert len(list(filter(None, told))) == 1


def test_a_month_old_memory_is_removed(project, chat):
    old = set(project.root.glob(".gzkit/cache/watch/*"))
    for file in old:
        os.utime(file, (0, time.time() - 31 * 24 * 3600))

    Chat(project, session="two").begin()

    kept = set(project.root.glob(".gzkit/cache/watch/*"))
    assert old
    assert kept
    assert kept.isdisjoint(old)
