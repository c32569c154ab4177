"""A project whose git hooks the release set up, before and after the upgrade."""

import os

import pytest
import yaml

from tests.hosts.support import CopilotSender
from tests.released.conftest import COMMIT
from tests.support import CHECKOUT, Repo

CONFIG = ".pre-commit-config.yaml"
THEIRS = """\
# Our hooks.
repos:
  - repo: local
    hooks:
      - {id: mine, name: mine, entry: "true", language: system, always_run: true}
"""
REFUSAL = "no run is active: src/app.py"


def hook_files(repo):
    """The stages at which git starts pre-commit."""
    files = (repo / ".git/hooks").iterdir()
    return {file.name for file in files if "hook-impl" in file.read_text()}


def set_up(repo, released, config=THEIRS):
    repo.write(CONFIG, config)
    repo.commit()
    repo.run(released / "gzhooks", "init")
    repo.commit("Set up gzhooks")
    assert len(hook_files(repo)) == 7
    return repo


def bad_commit(repo, code=1, **options):
    repo.write("src/app.py", "x = 2\n")
    return repo.run("git", "commit", "-am", "Work", code=code, **options).text


def test_it_works_as_it_is_and_doctor_recommends_the_upgrade(
    repo, released, tmp_path, bare_path
):
    set_up(repo, released)
    teammate = repo.clone(tmp_path / "teammate")
    teammate.run("pre-commit", "install")
    assert "gz init --upgrade" in repo.gz("init").out
    assert repo.git("status", "--short") == ""
    assert bad_commit(repo).count(REFUSAL) == 1
    repo.git("checkout", "-q", "src")
    said = repo.gz("doctor").out
    assert "A trial commit was checked" in said
    assert said.endswith("0 faults, 1 warning.\n")
    assert "Fix: gz init --upgrade" in said

    said = repo.gz("init", "--upgrade").out

    assert f"Changed {CONFIG}" in said
    assert "pre-commit no longer runs at pre-merge-commit, " in said
    repo.run("sh", "-c", next(line for line in said.splitlines() if "git add" in line))
    config = yaml.safe_load((repo / CONFIG).read_text())
    assert config.keys() == {"default_stages", "repos"}
    hook_ids = [hook["id"] for each in config["repos"] for hook in each["hooks"]]
    assert hook_ids == ["mine", "gzhooks"]
    assert (hook_files(repo), repo.git("status", "--short")) == ({"pre-commit"}, "")
    assert "0 faults, 0 warnings" in repo.gz("doctor").out
    assert bad_commit(repo).count(REFUSAL) == 1

    # A teammate still has the old hook files, which must not begin to run `mine`.
    assert "mine" not in teammate.run("git", "pull", "-q").text
    assert "uv tool install" in bad_commit(teammate, code=0, env={"PATH": bare_path})
    teammate.gz("init")
    assert "still runs at" in teammate.gz("doctor").out
    teammate.gz("init", "--upgrade")
    assert hook_files(teammate) == {"pre-commit"}
    assert teammate.git("status", "--short") == ""


@pytest.mark.parametrize("command", [["init", "--upgrade"], ["uninstall"]], ids=str)
def test_the_stages_that_the_user_had_chosen_stay(repo, released, command):
    chosen = ["pre-commit", "pre-push"]
    set_up(repo, released, f"default_install_hook_types: {chosen}\n{THEIRS}")

    repo.gz(*command)

    config = yaml.safe_load((repo / CONFIG).read_text())
    assert config["default_install_hook_types"] == chosen
    assert hook_files(repo) == set(chosen)


@pytest.mark.parametrize(
    ("setting", "manifest", "stays"),
    [
        ("", "[pre-commit, pre-push]", False),
        ("", "[pre-push]", True),
        ("default_stages: [pre-commit, pre-push]\n", "[]", True),
    ],
    ids=["a fixer", "a scanner", "default_stages"],
)
@pytest.mark.parametrize(
    "runner", ["pre-commit", pytest.param("prek", marks=pytest.mark.full)]
)
@pytest.mark.quick_cases("pre-commit-a fixer", "pre-commit-a scanner")
def test_the_push_stage_stays_only_for_a_hook_that_is_meant_for_it(
    repo, released, tmp_path, runner, setting, manifest, stays
):
    hook = f"[{{id: a, name: a, entry: 'true', language: system, stages: {manifest}}}]"
    source = Repo.create(tmp_path / "hooks", {".pre-commit-hooks.yaml": hook})
    rev = source.git("rev-parse", "HEAD")
    entry = f"{{repo: '{source.root}', rev: '{rev}', hooks: [{{id: a}}]}}"
    repo.write(CONFIG, f"{setting}repos:\n- {entry}\n")
    repo.run(runner, "install")
    repo.run(released / "gzhooks", "init")
    repo.commit()

    repo.gz("init", "--upgrade")

    assert hook_files(repo) == {"pre-commit", "pre-push" if stays else "pre-commit"}


def test_lines_that_were_pasted_by_hand_are_replaced(repo, released):
    repo.git("config", "core.hooksPath", ".hooks")
    for line in repo.run(released / "gzhooks", "init").out.splitlines():
        stage, _, command = line.strip().partition(":")
        if command.endswith('"$@"'):
            script = f"#!/bin/sh\n{command.strip()}\n"
            repo.write(f".hooks/{stage}", script).chmod(0o755)
    repo.commit()
    # The others are for the watch's two events, PowerShell, approval and Stop.
    assert "0 faults, 6 warnings" in repo.gz("doctor").out

    repo.gz("init", "--upgrade")

    assert "post-checkout" not in os.listdir(repo / ".hooks")
    assert "0 faults, 0 warnings" in repo.gz("doctor").out
    assert bad_commit(repo).count(REFUSAL) == 1


@pytest.mark.full
def test_a_pinned_release_keeps_its_two_checks(repo, released, tmp_path):
    origin = Repo(CHECKOUT).clone(tmp_path / "origin")
    origin.git("switch", "-qc", "released", COMMIT)
    repo.run(released / "gzhooks", "init", "--repo", origin.root)
    repo.commit()

    repo.gz("init", "--upgrade")
    repo.commit()

    (entry,) = yaml.safe_load((repo / CONFIG).read_text())["repos"]
    assert entry["hooks"] == [{"id": "pipeline-gate"}, {"id": "ledger-guard"}]
    assert "0 faults, 0 warnings" in repo.gz("doctor").out
    assert REFUSAL in bad_commit(repo)


def test_another_agents_entries_take_the_release_for_missing(
    project, released, bare_path
):
    """Its gate fails on Copilot's fields, and Copilot would then refuse every edit."""
    copilot = CopilotSender(project.init("--host", "copilot"))
    old = {"PATH": f"{released}:{bare_path}"}

    assert copilot.ask(copilot.write("notes.md"), env=old) == ("pass", "")
    notice = copilot.send("resume", copilot.payload(copilot.start), env=old)
    assert "0.2 or later" in notice["systemMessage"]
