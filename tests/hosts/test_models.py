"""An event names the model that ran its command, where the host tells the gate."""

import json

import pytest

from gzhooks.text import quoted
from tests.support import AGENT

CLAUDE = "claude-code"
CODEX = {"CODEX_THREAD_ID": "thread-1", "CODEX_SESSION_ID": "session-1"}


def before_command(repo, model, command, **more):
    payload = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "model": model}
    payload |= {"session_id": "session-1", "cwd": str(repo.root), **more}
    assert repo.hook(payload | {"tool_input": {"command": command}}).text == ""


def as_model(repo, model, *argv, **options):
    """Run `gz` as Claude Code would for this model: the gate first."""
    before_command(repo, model, " ".join(map(quoted, ["gz", *argv])))
    return repo.gz(*argv, env=AGENT, **options)


def models(repo):
    return [row["actor"].get("model") for row in repo.events()]


def test_each_event_has_the_model_of_its_own_command(project):
    project.git("switch", "-qc", "work")
    as_model(project, "opus", "start", "Login", "--allow", "src")
    project.write("src/app.py", "x = 2\n")
    as_model(project, "haiku", "verify")
    project.gz("done", stdin="y\n")

    assert models(project) == ["opus", *["haiku"] * 3, *[None] * 3]
    assert "claude-code (opus), claude-code (haiku)" in project.gz("log").out
    assert "Dev One via claude-code (haiku)  entered" in project.gz("log", "login").out
    report = project.gz("report", "main..").out
    assert "- The agent was `claude-code`, with `opus`, `haiku`\n" in report
    for argv in (["log"], ["report", "main.."]):
        (run,) = project.gz(*argv, "--json").json["runs"]
        assert (run["agents"], run["models"]) == ([CLAUDE], ["opus", "haiku"])


@pytest.mark.parametrize(
    ("name", "variables", "model"),
    [
        ("claude-payloads/PreToolUse.Bash.json", AGENT, "claude-opus-5-6"),
        ("host-payloads/codex/PreToolUse.Bash-subagent.json", CODEX, "gpt-6.2-sol"),
    ],
)
def test_a_real_payload_gives_it(project, corpus, name, variables, model):
    payload = json.loads((corpus / name).read_bytes())
    payload |= {"session_id": "session-1", "cwd": str(project.root.parent)}
    payload["tool_input"]["command"] = "cd project && uv run gz start X --allow src"
    project.hook(payload, code=0)

    project.start(env=variables)

    assert models(project) == [model]


def test_another_conversation_and_a_person_get_none(project):
    before_command(project, "opus", "gz verify")
    project.start(env=AGENT | {"CLAUDE_CODE_SESSION_ID": "session-2"})
    project.gz("pause")
    assert models(project) == [None, None]


@pytest.mark.parametrize("odd", [None, "", 5, {"id": "opus"}])
def test_a_payload_with_no_model_ends_the_last_one(project, odd):
    as_model(project, "opus", "start", "Login", "--allow", "src")
    as_model(project, odd, "pause")
    assert models(project) == ["opus", None]


def test_a_models_name_stays_text(project):
    as_model(project, "a\x1b[2J\nb" + "c" * 999, "start", "Login", "--allow", "src")
    assert len(models(project)[0]) == 200
    assert "claude-code (a\\x1b[2J\\nbc" in project.gz("log").out


def test_the_gate_writes_nothing_for_any_other_command(project):
    before_command(project, "opus", "make test")
    assert not list(project.root.glob(".gzkit/cache/watch/*"))
