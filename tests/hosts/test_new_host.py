"""The steps that add an agent, taken here in a copy of the package.

1. Add a row to `AGENTS` in `agents.py`.
2. Write `hosts/NAME.py`, and give it a case in `gate_process.load_host`.
3. Write `install/NAME.py`, and list its `REGISTRATION` in `install/init.py`.
"""

import json
import shutil
import sys

import pytest

from tests.support import BIN, CHECKOUT

HOOKS_FILE = ".example/hooks.json"
NEW_FILES = {
    "hosts/example.py": """
from gzhooks.gate import Call
from gzhooks.hosts import common_event, json_line, no_other_sender

TITLE = "Example"
other_sender = no_other_sender

def read_call(payload):
    command = payload.get("tool_input", {}).get("command")
    written = tuple(payload.get("write", ()))
    return Call(payload["cwd"], written=written, command=command)

def say(verdict):
    print(json_line({verdict.action: verdict.reason}).decode())
    return 0

def read_event(payload):
    return common_event(payload, ("After",), shell="Shell")

def context_output(event, text):
    return json_line({"context": text})

def start_output(event, text, root):
    return context_output(event, text)
""",
    "install/example.py": f"""
from gzhooks.install import Finding
from gzhooks.install.hooks_file import (
    GATE_SCRIPT, WATCH_SCRIPT, AgentHook, HooksFormat, common_hooks
)
from gzhooks.install.registration import AgentRegistration

REGISTRATION = AgentRegistration(
    name="example",
    file="{HOOKS_FILE}",
    format=HooksFormat("Example"),
    hooks=common_hooks(
        AgentHook(GATE_SCRIPT, "Before"), AgentHook(WATCH_SCRIPT, "After"), "Shell"
    ),
    trust_step="Trust it.",
    check_trust=lambda project, files: [Finding("example", "ok", "Fine.")],
)
""",
}
# Each is a file, a line of it, and what goes after that line.
NEW_LINES = [
    (
        "agents.py",
        "\nAGENTS = (\n",
        f'Agent("example", "EXAMPLE_AGENT", "EXAMPLE_SESSION", ("{HOOKS_FILE}",)),',
    ),
    (
        "hosts/gate_process.py",
        "match name:\n",
        '        case "example": from gzhooks.hosts import example; return example',
    ),
    ("install/init.py", "import NamedTuple\n", "from gzhooks.install import example"),
    ("install/init.py", "gemini.REGISTRATION,\n", "example.REGISTRATION,"),
]


@pytest.fixture
def gz(repo, tmp_path, monkeypatch):
    """Runs the copy, as do the scripts on PATH."""
    package = shutil.copytree(CHECKOUT / "gzhooks", tmp_path / "copy/gzhooks")
    for name, text in NEW_FILES.items():
        (package / name).write_text(text)
    for name, line, added in NEW_LINES:
        before, after = (package / name).read_text().split(line)
        (package / name).write_text(f"{before}{line}{added}\n{after}")
    monkeypatch.setenv("PYTHONPATH", str(package.parent))

    def run(*argv, **options):
        return repo.run(sys.executable, BIN / "gzhooks", *argv, **options)

    said = run("init", "--no-git-hooks", "--host", "example").out
    assert f"Example hooks: {HOOKS_FILE}. Trust it." in said
    return run


def test_its_calls_meet_the_gate_which_knows_its_control_files(gz, repo):
    (group,) = json.loads((repo / HOOKS_FILE).read_text())["hooks"]["Before"]

    def ask(*paths):
        payload = json.dumps({"cwd": str(repo.root), "write": paths})
        return repo.run("sh", "-c", group["hooks"][0]["command"], stdin=payload)

    assert ask("README.md").out == ""
    assert (
        ask("README.md", "src/app.py").json["deny"].startswith("src/app.py is guarded")
    )
    assert ask(HOOKS_FILE).json["ask"].startswith(f"{HOOKS_FILE} controls")


def test_its_agent_is_named_in_events_and_cannot_attest(gz, repo):
    agent = {"EXAMPLE_AGENT": "1", "EXAMPLE_SESSION": "s-1"}
    gz("start", "Work", "--allow", "src", env=agent)

    actor = repo.events()[0]["actor"]
    assert (actor["agent"], actor["session"]) == ("example", "s-1")
    assert "running under example" in gz("done", env=agent, stdin="y\n", code=1).err


def test_doctor_and_uninstall_reach_it(gz, repo):
    said = gz("doctor").out
    assert said.count("ok       example   pipeline-") == 3
    assert "example   Fine." in said
    assert f"Removed {HOOKS_FILE}" in gz("uninstall").out
    assert not (repo / HOOKS_FILE).exists()
