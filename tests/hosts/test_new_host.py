"""Adding a host is adding a folder: here, to a copy of the package."""

import json
import shutil
import sys

import pytest

from tests.support import BIN, CHECKOUT

FOLDER = {
    "__init__.py": "",
    "agent.py": """
from gzhooks.agents import Agent

AGENT = Agent("example", "EXAMPLE_AGENT", "EXAMPLE_SESSION", (".example/hook",))
""",
    "protocol.py": """
from gzhooks.gate import Call

TITLE = "Example"

def read_call(payload):
    return Call(payload["in"], written=tuple(payload["write"]))

def say(verdict):
    print(verdict.action, verdict.reason)
    return 0
""",
    "host.py": """
from gzhooks.hosts.host import Finding, Host, SetupReport
from gzhooks.hosts.scripts import hook_command

class Example(Host):
    def add_options(self, parser):
        parser.add_argument("--example", action="store_true")

    def plan_install(self, files, options):
        if options.example:
            command = hook_command("pipeline-gate.py", "--host=example", shared=True)
            files.write(".example/hook", command.encode())
        return SetupReport(["Example is set up."])

    def plan_removal(self, files):
        files.write(".example/hook", b"")

    def checks(self):
        return [("example", lambda project: [Finding("example", "ok", "Fine.")])]

HOST = Example()
""",
}


@pytest.fixture
def gz(repo, tmp_path, monkeypatch):
    """Runs the copy, as do the scripts on PATH."""
    package = shutil.copytree(CHECKOUT / "gzhooks", tmp_path / "copy/gzhooks")
    (package / "hosts/example").mkdir()
    for name, text in FOLDER.items():
        (package / "hosts/example" / name).write_text(text)
    monkeypatch.setenv("PYTHONPATH", str(package.parent))

    def run(*argv, **options):
        return repo.run(sys.executable, BIN / "gzhooks", *argv, **options)

    assert "Example is set up." in run("init", "--no-git-hooks", "--example").out
    return run


def test_its_calls_meet_the_gate_which_knows_its_control_files(gz, repo):
    def ask(*paths):
        payload = json.dumps({"in": str(repo.root), "write": paths})
        return repo.run("sh", ".example/hook", stdin=payload).out

    assert ask("README.md") == ""
    assert ask("README.md", "src/app.py").startswith("deny src/app.py is guarded")
    assert ask(".example/hook").startswith("ask .example/hook controls")


def test_its_agent_is_named_in_events_and_cannot_attest(gz, repo):
    agent = {"EXAMPLE_AGENT": "1", "EXAMPLE_SESSION": "s-1"}
    gz("start", "Work", "--allow", "src", env=agent)

    actor = repo.events()[0]["actor"]
    assert (actor["agent"], actor["session"]) == ("example", "s-1")
    assert "running under example" in gz("done", env=agent, stdin="y\n", code=1).err


def test_doctor_and_uninstall_reach_it(gz, repo):
    assert "example   Fine." in gz("doctor").out
    assert "Took our part out of .example/hook" in gz("uninstall").out
    assert (repo / ".example/hook").read_text() == ""
