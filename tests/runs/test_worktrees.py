"""Several agents at work in the worktrees of one repository."""

import shutil
import subprocess

import pytest

from tests.support import AGENT, BIN, stages


def elsewhere(repo):
    return repo.gz("state", "--json").json["elsewhere"]


@pytest.mark.quick_cases("folder")
def test_a_run_is_seen_and_finished_from_any_worktree(either, tmp_path):
    side = either.worktree(".claude/worktrees/x")
    third = either.worktree(tmp_path / "a b\nc", "--detach")
    obpi_id = side.start(env=AGENT)
    side.write("src/app.py", "x = 2\n")
    command = side.gz("verify", env=AGENT).out.splitlines()[-1]

    found = {"worktree": str(side.root), "branch": "x", "stage": "ceremony"}
    assert elsewhere(either) == elsewhere(third) == {obpi_id: found}
    assert elsewhere(side) == {}
    assert "+x = 2" in third.gz("diff", "login").out
    assert "entered ceremony" in third.gz("log", "0.1.0-01").out
    assert either.refusal("done")["hint"].endswith(command)

    either.run("sh", "-c", command, stdin="y\n")

    assert side.subjects("main..") == ["Login"]
    assert elsewhere(either) == {}
    assert either.events() == []
    assert "+x = 2" in either.gz("diff", "login").out


def test_an_inherited_run_neither_stops_a_start_nor_is_listed_twice(project, tmp_path):
    inherited = project.start("First", "src/app.py")
    project.commit()
    side = project.worktree(tmp_path / "side")
    assert elsewhere(project) == {}

    own = side.start("Second", "tests/**")

    assert side.gz("verify", "--json").json["obpi_id"] == own
    assert side.refusal("start", "Third", "--allow", "src")["code"] == "RUN_ACTIVE"
    assert list(elsewhere(project)) == [own]
    project.gz("done", stdin="y\n")
    assert stages(side)[inherited] == "implement"
    assert list(elsewhere(project)) == [own]


def test_a_run_lives_in_the_worktree_that_took_it_furthest(project, tmp_path):
    obpi_id = project.start()
    project.commit()
    side = project.worktree(tmp_path / "side")
    side.write("src/app.py", "x = 2\n")
    side.gz("verify")
    assert project.gz("state").out.count("login") == 2  # Its row, and the next command.

    project.gz("done", obpi_id, stdin="y\n")

    assert side.git("show", "HEAD:src/app.py") == "x = 2"


def test_a_run_with_changes_here_is_finished_here(project, tmp_path):
    obpi_id = project.start()
    project.commit()
    project.worktree(tmp_path / "side").gz("verify")
    project.write("src/app.py", "x = 2\n")

    assert "further along" in project.gz("done", obpi_id, stdin="y\n").err

    assert project.git("show", "HEAD:src/app.py") == "x = 2"


@pytest.mark.parametrize("fault", ["deleted", "damaged"])
def test_a_broken_worktree_hides_no_other(project, tmp_path, fault):
    broken, sound = (project.worktree(tmp_path / name) for name in ("broken", "sound"))
    obpi_id = sound.start()
    broken.write(".gzkit/hooks.toml", "not TOML")
    if fault == "deleted":
        shutil.rmtree(broken.root)
    assert list(elsewhere(project)) == [obpi_id]


def test_a_project_in_a_subfolder_is_found_in_the_same_place(repo, tmp_path):
    repo.gz("init", "src", "--no-git-hooks")
    repo.commit()
    obpi_id = repo.worktree(tmp_path / "side").start("Login", "app.py", cwd="src")
    assert list(repo.gz("state", "--json", cwd="src").json["elsewhere"]) == [obpi_id]


def test_numbers_do_not_collide_among_local_branches(project):
    numbers = []
    for branch in ("one", "two", "three"):
        project.git("switch", "-qc", branch, "main")
        brief = project.gz("obpi", "new", "Work", "--allow", "src", "--json").json
        numbers.append(brief["obpi_id"].split("-")[2])
        project.commit()
    assert numbers == ["01", "02", "03"]


def test_agents_that_start_at_once_get_different_numbers(project, tmp_path):
    worktrees = [project.worktree(tmp_path / f"w{number}") for number in range(4)]
    start = [BIN / "gzhooks", "start", "Work", "--allow", "src"]
    agents = [subprocess.Popen(start, cwd=each.root) for each in worktrees]
    assert [agent.wait() for agent in agents] == [0] * 4
    assert len(elsewhere(project)) == 4


@pytest.mark.parametrize("on_main", ["no run", "the same run", "its completion"])
@pytest.mark.quick_cases("folder-the same run")
def test_a_switch_of_branch_is_no_fault_of_the_markers(either, on_main):
    if on_main != "no run":
        either.start()
        either.commit()
    if on_main == "its completion":
        either.gz("done", stdin="y\n")
    either.git("switch", "-qc", "pr")
    if on_main == "no run":
        either.start()
    either.gz("allow", "--id", "login", "README.md")
    either.commit()

    for branch in ("main", "pr"):
        either.git("switch", "-q", branch)
        assert either.gz("doctor", "--json").json["ok"]
        assert "lacks" not in either.gz("state").out
        either.gz("state", "--check")
