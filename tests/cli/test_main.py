from unittest.mock import patch

import pytest

from gzhooks.cli.main import COMMANDS
from tests.support import CHECKOUT


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_is_in_the_manual(repo, command):
    assert f"gz {command}" in repo.spawn(*command.split(), "--help").out
    assert f"`gz {command}" in (CHECKOUT / "docs/commands.md").read_text()


@pytest.mark.parametrize(
    ("argv", "hint"),
    [
        ("stat", "gz state"),
        ("abort", "gz obpi abort"),
        ("obpi abort x", "gz obpi abort --help"),
    ],
)
def test_a_usage_error_exits_2_with_a_hint(repo, argv, hint):
    assert repo.gz(*argv.split(), "--json", code=2).json["error"]["hint"].endswith(hint)


def test_text_that_the_terminal_cannot_show_is_spelled_out(project):
    project.start("Login", "src/é")
    assert "src/\\xe9" in project.spawn("state", env={"PYTHONIOENCODING": "ascii"}).out


def test_json_can_come_first(project):
    assert project.gz("--json", "obpi", "new", "--allow", "src", "--", "-x").json[
        "created"
    ]


def test_outside_a_project_the_hint_is_init(repo):
    assert repo.gz("state", code=1).err.endswith("  gz init\n")


def test_a_bug_exits_3_with_one_line_and_logs_the_traceback(project, home):
    with patch("gzhooks.cli.commands.state.read_state", side_effect=KeyError("boom")):
        result = project.gz("state", code=3)
    log = next(home.rglob("errors.log"))
    assert (
        result.err.count("\n"),
        str(log) in result.err,
        "Traceback" in log.read_text(),
    ) == (1, True, True)


def test_state_is_a_table_that_ends_with_the_next_command(project):
    assert project.gz("state").out.splitlines()[-1].startswith("  gz start ")
    obpi = project.start()
    lines = project.gz("state", cwd="src").out.splitlines()
    assert lines[1].split()[:3] == [obpi, "implement", "you"]
    assert lines[-1] == f"  gz obpi pipeline {obpi} --from=verify"


def test_the_demo_runs_a_cycle_with_refusals_on_the_way(repo):
    steps = repo.spawn("demo", "--json", env={"CLAUDECODE": "1"}).json["steps"]
    assert [step["exit_code"] for step in steps if step["exit_code"]] == [2, 2, 1, 2, 1]
    assert "The ledger is valid" in steps[-1]["output"]
    assert repo.git("status", "--short") == ""
