"""A project whose pre-commit config 0.1.0 wrote, before and after the upgrade."""

import re
from pathlib import Path

import pytest
import yaml

from tests.audit.support import configure
from tests.support import CHECKOUT

CONFIG = ".pre-commit-config.yaml"
STORED = Path(__file__).parent / "histories/pre-commit-config.yaml"
REFUSAL = "no run is active: src/app.py"


@pytest.fixture
def old(project):
    project.write(CONFIG, STORED.read_bytes())
    configure(project, guarded='["src/**", "tests/**"]')
    project.run("pre-commit", "install")
    return project


def runner_stages(repo):
    files = (repo / ".git/hooks").iterdir()
    return {file.name for file in files if "hook-impl" in file.read_text()}


def doctors_warnings(repo):
    findings = repo.gz("doctor", "--json").json["findings"]
    return [each["message"] for each in findings if each["status"] != "ok"]


def bad_commit(repo):
    repo.write("src/app.py", "x = 2\n")
    return repo.run("git", "commit", "-am", "Work", code=1).text


def test_its_five_hooks_still_work_and_doctor_tries_them(old):
    old.gz("init")
    assert doctors_warnings(old) == [f"An agent needs no run to change {CONFIG}."]
    assert bad_commit(old).count(REFUSAL) == 1


def test_the_changelogs_steps_leave_one_hook_at_one_stage(old):
    changelog = (CHECKOUT / "CHANGELOG.md").read_text()
    (steps,) = re.findall(r"(?s)```sh\n( *gz uninstall.*?)```", changelog)
    edited = re.sub(r"default_install_hook_types:.*\n", "", STORED.read_text())
    old.write(CONFIG, edited)

    old.run("sh", "-ec", steps)

    config = yaml.safe_load((old / CONFIG).read_text())
    hook_ids = [hook["id"] for each in config["repos"] for hook in each["hooks"]]
    assert (hook_ids, runner_stages(old)) == (["mine", "gzhooks"], {"pre-commit"})
    assert doctors_warnings(old) == [f"An agent needs no run to change {CONFIG}."]
    assert bad_commit(old).count(REFUSAL) == 1
