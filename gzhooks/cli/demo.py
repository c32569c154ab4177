"""`gz demo`: the whole pipeline in a scratch repository, with the real hook."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from gzhooks.agents import agent_variables
from gzhooks.cli.console import Arguments, say, say_json
from gzhooks.errors import GzError
from gzhooks.hosts.scripts import hook_command
from gzhooks.install.claude import GATE
from gzhooks.project.layout import CACHE, MARKERS
from gzhooks.text import output_text

_TESTS = "tests/test_greet.py"
_TEST = """\
import unittest
from src.greet import greet

class Greeting(unittest.TestCase):
    def test_is_text(self):
        self.assertIsInstance(greet("world"), str)

    def test_says_hello(self):
        self.assertEqual(greet("world"), "Hello, world!")
"""


class _Sandbox:
    """A scratch repository, away from the user's git config and from any agent."""

    def __init__(self, folder: Path, quiet: bool) -> None:
        self.root = folder / "demo"
        self.steps: list[dict[str, object]] = []
        self._quiet = quiet
        gitconfig = folder / "gitconfig"
        gitconfig.write_text("[user]\nname = Demo\nemail = demo@example.com\n")
        self._env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") and name not in agent_variables()
        }
        self._env |= {"GIT_CONFIG_GLOBAL": str(gitconfig), "GIT_CONFIG_NOSYSTEM": "1"}
        for name in ("src", "tests"):
            (self.root / name).mkdir(parents=True)

    def say(self, text: str) -> None:
        if not self._quiet:
            say(text)

    def run(self, shown: str, argv: list[str], expect: int, stdin: str = "") -> str:
        done = subprocess.run(
            argv,
            cwd=self.root,
            env=self._env,
            input=stdin.encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        status, output = done.returncode, output_text(done.stdout).rstrip()
        if status != expect:
            failure = f"In the demo, `{shown}` exited with {status}, not {expect}:"
            hint = "Install gzhooks again; if it recurs, please report it."
            raise GzError("DEMO_FAILED", f"{failure}\n{output}", hint)
        self.steps.append({"command": shown, "exit_code": status, "output": output})
        indented = [f"    {line}".rstrip() for line in output.splitlines()]
        self.say("\n".join([f"$ {shown}", *indented]))
        return output

    def shell(self, line: str) -> str:
        return self.run(line, ["sh", "-c", line], 0)

    def gz(self, *words: str, expect: int = 0, stdin: str = "") -> None:
        argv = [sys.executable, "-m", "gzhooks", *words]
        self.run(shlex.join(["gz", *words]), argv, expect, stdin)

    def edit(self, path: str, text: str, *, refused: bool = False) -> None:
        """Do as an agent's host does: ask the hook, and write only if it passes."""
        write = {"file_path": str(self.root / path), "content": text}
        call = {
            "hook_event_name": GATE.event,
            "tool_name": "Write",
            "tool_input": write,
        }
        command = hook_command(GATE.script, shared=False)
        # The reason is on stderr. What the hook prints for the host is not shown.
        hook = ["sh", "-c", f"exec >/dev/null; {command}"]
        expect = GATE.exit_code if refused else 0
        self.run(f"(the agent writes {path})", hook, expect, json.dumps(call))
        if not refused:
            self.say("    (the hook passes it)")
            (self.root / path).write_text(text)


def cmd_demo(args: Arguments) -> int:
    with tempfile.TemporaryDirectory(prefix="gzhooks-") as folder:
        sandbox = _Sandbox(Path(folder).resolve(), args.json)
        _gate_and_markers(sandbox)
        _verify_and_attest(sandbox)
    if args.json:
        say_json({"steps": sandbox.steps})
    return 0


def _gate_and_markers(sandbox: _Sandbox) -> None:
    sandbox.say("# A scratch repository is set up.")
    (sandbox.root / "src/greet.py").write_text("def greet(name): ...\n")
    (sandbox.root / _TESTS).write_text(_TEST)
    sandbox.shell("git init -q")
    sandbox.gz("init", "--no-git-hooks")
    sandbox.shell("git add -A && git commit -qm 'Set up gzhooks'")

    sandbox.say("\n# With no run, the agent's edit is refused.")
    draft = "def greet(name): return f'Hi, {name}'\n"
    sandbox.edit("src/greet.py", draft, refused=True)

    sandbox.say("\n# A run opens its own scope, and nothing else.")
    check = f"{shlex.quote(sys.executable)} -B -m unittest {_TESTS}"
    sandbox.gz("start", "Greet", "--allow", "src/greet.py", _TESTS, "--verify", check)
    sandbox.edit("src/greet.py", draft)
    sandbox.edit("src/billing.py", "", refused=True)

    sandbox.say(
        "\n# Markers are only a cache: the ledger rebuilds them, byte for byte."
    )
    checksum = f"cat {MARKERS}*.json | cksum"
    before = sandbox.shell(checksum)
    sandbox.shell(f"rm -r {MARKERS}*.json {CACHE}")
    sandbox.gz("state", "--repair")
    if sandbox.shell(checksum) != before:
        message = "The rebuilt markers differ from the deleted ones."
        raise GzError("DEMO_FAILED", message, "Please report it.")


def _verify_and_attest(sandbox: _Sandbox) -> None:
    sandbox.say(
        "\n# A failed check blocks the run, and leaves its files open for the fix."
    )
    sandbox.gz("verify", expect=1)

    sandbox.say("\n# The agent skips the test. That passes, and the review says how.")
    skip = "@unittest.skip('flaky')\n    def test_says"
    sandbox.edit(_TESTS, _TEST.replace("def test_says", skip))
    sandbox.gz("verify")

    sandbox.say("\n# With the test back and the bug fixed, the warnings are gone.")
    sandbox.gz("reopen")
    sandbox.edit(_TESTS, _TEST)
    fixed = "def greet(name): return f'Hello, {name}!'\n"
    sandbox.edit("src/greet.py", fixed)
    sandbox.gz("verify")

    sandbox.say(
        "\n# Verified content is closed to the agent. "
        "A change that gets around the hook is verified again."
    )
    sandbox.edit("src/greet.py", fixed + "# later\n", refused=True)
    sandbox.shell("echo '# later' >> src/greet.py")
    sandbox.shell("echo '# Greetings' > README.md")

    sandbox.say(
        "\n# The human takes the other file in, and says yes. That makes one commit."
    )
    sandbox.gz("done", stdin="a\ny\n")
    sandbox.gz("log", "greet")

    sandbox.say(
        "\n# A change by hand takes one command, and the reviewer gets a report."
    )
    sandbox.shell("echo 'Say hello.' >> README.md")
    sandbox.gz("done", "-m", "Say what it does", stdin="y\n")
    sandbox.gz("report", "HEAD~2..HEAD")
    sandbox.gz("ledger", "validate")
