import json
import os
from unittest.mock import patch

import pytest

from gzhooks.cli_grammar import COMMANDS
from tests.support import CHECKOUT, write_call


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_is_in_the_manual(repo, command):
    assert f"gz {command}" in repo.spawn(*command.split(), "--help").out
    assert f"`gz {command}" in (CHECKOUT / "docs/commands.md").read_text()


@pytest.mark.parametrize(
    ("argv", "hint"),
    [
        ("stat", "gz state"),
        ("attest", "gz obpi attest"),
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
    with patch("gzhooks.cli.state.read_state", side_effect=KeyError("boom")):
        result = project.gz("state", code=3)
    log = next(home.rglob("errors.log"))
    assert (
        result.err.count("\n"),
        str(log) in result.err,
        "Traceback" in log.read_text(),
    ) == (1, True, True)


def test_state_is_a_table_that_ends_with_the_next_command(project):
    assert project.gz("state").out.splitlines()[-1].startswith("  gz start ")
    project.start()
    lines = project.gz("state", cwd="src").out.splitlines()
    assert lines[1].split()[:3] == ["login", "implement", "you"]
    assert lines[-1] == "  gz verify"


def test_the_demo_runs_a_cycle_with_refusals_on_the_way(repo):
    steps = repo.spawn("demo", "--json", env={"CLAUDECODE": "1"}).json["steps"]
    assert [step["exit_code"] for step in steps if step["exit_code"]] == [2, 2, 1, 2]
    assert not any("obpi" in step["command"] for step in steps)
    reviews = [step["output"] for step in steps if step["command"] == "gz verify"]
    assert ["WARNING test-skipped" in each for each in reviews] == [False, True, False]
    assert "The ledger is valid" in steps[-1]["output"]
    assert repo.git("status", "--short") == ""


@pytest.mark.parametrize(
    "argv", [["obpi log"], ["obpi log", "1"], ["obpi", "log 1"], [""]]
)
def test_a_command_in_one_word_is_a_usage_error(project, argv):
    assert project.gz(*argv, "--json", code=2).json["error"]["code"] == "USAGE"


def in_a_shell(project, line, **options):
    return project.run("sh", "-c", line, env={"PYTHONUNBUFFERED": ""}, **options)


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("gzhooks state --json >&-", 0),
        ("gzhooks state >&- <&-", 0),
        ("gzhooks --help >&-", 0),
        ("gzhooks obpi log nothing --json >&-", 1),
        ("gzhooks lifecycle drain nowhere --json >&-", 1),
        ("gzhooks obpi log nothing 2>&-", 1),
        ("ledger-guard.py 2>&-", 0),
        ("pipeline-audit.py <&-", 0),
        ("pipeline-gate.py <&- 2>&-", 1),
        ("pipeline-resume.py <&- 2>&-", 1),
    ],
)
def test_a_closed_stream_is_a_quiet_end(project, line, code):
    assert in_a_shell(project, line, code=code).text == ""


def test_the_gate_still_denies_with_its_output_closed(project):
    call = json.dumps(write_call(project / "src/app.py"))
    assert (
        "guarded" in in_a_shell(project, "pipeline-gate.py >&-", stdin=call, code=2).err
    )


def test_progress_does_not_fall_into_the_json_when_stderr_is_closed(project):
    obpi = project.start(verify=["echo checked"])
    line = f"gzhooks obpi pipeline {obpi} --from=verify --json 2>&-"
    assert in_a_shell(project, line).json["stage"] == "ceremony"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("flags", ["", "--json"])
def test_a_full_output_is_a_failure_without_a_traceback(project, flags):
    said = in_a_shell(project, f"gzhooks state {flags} >/dev/full", code=1)
    assert "Error" not in said.err


@pytest.mark.parametrize(
    ("redirect", "stdin"), [("<&-", ""), ("", ""), ("", b"\xffy\n")]
)
def test_an_answer_that_cannot_be_read_is_a_no(project, redirect, stdin):
    obpi = project.start()
    line = f"PYTHONIOENCODING=utf-8 gzhooks done --json {redirect}"
    said = in_a_shell(project, line, stdin=stdin, code=1)
    assert said.json["error"]["code"] == "NOT_ATTESTED"
    assert project.state()[obpi]["current_stage"] == "ceremony"
