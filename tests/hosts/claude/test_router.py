import json
import shlex

import pytest

from gzhooks.hosts.scripts import hook_command


def told(project, plan):
    payload = {
        "hook_event_name": "PostToolUse",
        "cwd": str(project.root),
        "tool_name": "ExitPlanMode",
        "tool_input": {},
        "tool_response": {"plan": plan, "isAgent": False},
    }
    result = project.run(
        "sh",
        "-c",
        hook_command("pipeline-router.py", shared=False),
        stdin=json.dumps(payload),
    )
    return (
        result.json["hookSpecificOutput"]["additionalContext"] if result.out else None
    )


@pytest.mark.parametrize(
    "plan",
    [
        "# OBPI-0.1.0-01",
        "Do `obpi-0.1.0-01-login`.",
        "See docs/OBPI-0.1.0-01-login.md, OBPI-0.1.0-01",
    ],
)
def test_it_gives_a_command_that_starts_the_named_obpi(project, plan):
    project.gz("obpi", "new", "Login", "--allow", "src/**")

    _, start = told(project, plan).splitlines()

    assert project.state() == {}
    project.run(*shlex.split(start))
    assert list(project.state()) == ["OBPI-0.1.0-01-login"]


def test_a_started_run_gets_its_next_step(project):
    obpi = project.start()

    assert told(project, f"Finish {obpi}").endswith(f"gz verify {obpi}")


def test_an_id_with_no_brief_gets_the_command_that_writes_one(project):
    assert told(project, "OBPI-0.2.0-07").endswith(
        "gz start TITLE --id OBPI-0.2.0-07 --allow GLOB..."
    )


def test_finished_work_is_only_background(project):
    obpi = project.start()
    project.write("src/app.py", "x = 2\n")
    project.advance(obpi, "verify")
    project.attest(obpi)
    project.advance(obpi, "sync", "--commit")
    project.write(
        "docs/design/adr/OBPI-0.0.1-01-old.md", "---\nstatus: Completed\n---\n# Old\n"
    )

    assert told(project, f"Builds on {obpi} and OBPI-0.0.1-01") is None


@pytest.mark.parametrize("plan", ["# Plan\n1. Do it\n", "", None, 3])
def test_a_plan_that_names_none_gets_silence(project, plan):
    assert told(project, plan) is None
