"""Show the whole pipeline in a scratch repository, with the real hook and the real commands."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

from gzhooks.cli.console import Parser, say, say_json
from gzhooks.errors import GzError
from gzhooks.hosts.claude.settings import command

_CHECK = """\
import runpy
greet = runpy.run_path("src/greet.py")["greet"]
if greet("world") != "Hello, world!":
    raise SystemExit(f"expected 'Hello, world!' but got {greet('world')!r}")
"""
_ID = "0.1.0-01"


class _ShownCommand(msgspec.Struct):
    command: str
    exit_code: int
    output: str


class _Sandbox:
    """A scratch repository, away from the user's git config and any agent's variables."""

    def __init__(self, folder: Path, quiet: bool) -> None:
        self.root = folder / "demo"
        self.steps: list[_ShownCommand] = []
        self._quiet = quiet
        inherited = {
            k: v
            for k, v in os.environ.items()
            if not k.startswith(("CLAUDE", "AI_AGENT", "GIT_"))
        }
        self._env = inherited | {
            "GIT_CONFIG_GLOBAL": str(folder / "gitconfig"),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        (folder / "gitconfig").write_text(
            "[user]\nname = Demo\nemail = demo@example.com\n"
        )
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
        output = done.stdout.decode(errors="replace").rstrip()
        if done.returncode != expect:
            message = f"In the demo, `{shown}` exited with {done.returncode}, not {expect}:\n{output}"
            raise GzError(
                "DEMO_FAILED",
                message,
                "Install gzhooks again; if it recurs, please report it.",
            )
        self.steps.append(_ShownCommand(shown, done.returncode, output))
        self.say(
            "\n".join(
                [
                    f"$ {shown}",
                    *(f"    {line}".rstrip() for line in output.splitlines()),
                ]
            )
        )
        return output

    def shell(self, line: str) -> str:
        return self.run(line, ["sh", "-c", line], 0)

    def gz(self, *words: str, expect: int = 0, stdin: str = "") -> None:
        self.run(
            shlex.join(["gz", *words]),
            [sys.executable, "-m", "gzhooks", *words],
            expect,
            stdin,
        )

    def edit(self, path: str, text: str, *, refused: bool = False) -> None:
        """What Claude Code does: ask the hook, and write only if it passes."""
        call = {"file_path": str(self.root / path), "content": text}
        payload = msgspec.json.encode(
            {"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": call}
        )
        hook = [
            "sh",
            "-c",
            f"exec >/dev/null; {command('pipeline-gate.py', shared=False)}",
        ]
        self.run(
            f"(the agent writes {path})", hook, 2 if refused else 0, payload.decode()
        )
        if not refused:
            self.say("    (the hook passes it)")
            (self.root / path).write_text(text)


def main(argv: list[str]) -> int:
    args = Parser("demo", __doc__).parse_args(argv)
    with tempfile.TemporaryDirectory(prefix="gzhooks-") as folder:
        stage = _Sandbox(Path(folder).resolve(), args.json)
        _gate_and_markers(stage)
        _verify_and_attest(stage)
    if args.json:
        say_json({"steps": stage.steps})
    return 0


def _gate_and_markers(stage: _Sandbox) -> None:
    stage.say("# A scratch repository is set up.")
    (stage.root / "src/greet.py").write_text("def greet(name): ...\n")
    (stage.root / "tests/check.py").write_text(_CHECK)
    stage.shell("git init -q")
    stage.gz("init", "--no-git-hooks")
    stage.shell("git add -A && git commit -qm 'Set up gzhooks'")

    stage.say("\n# With no run, the agent's edit is refused.")
    draft = "def greet(name): return f'Hi, {name}'\n"
    stage.edit("src/greet.py", draft, refused=True)

    stage.say("\n# A run opens its own scope, and nothing else.")
    stage.gz(
        "start",
        "Greet",
        "--allow",
        "src/greet.py",
        "--verify",
        f"{shlex.quote(sys.executable)} tests/check.py",
    )
    stage.edit("src/greet.py", draft)
    stage.edit("tests/check.py", "", refused=True)

    stage.say("\n# Markers are only a cache: the ledger rebuilds them, byte for byte.")
    checksum = "cat .claude/plans/.pipeline-active*.json | cksum"
    before = stage.shell(checksum)
    stage.shell("rm -r .claude/plans/.pipeline-active*.json .gzkit/cache")
    stage.gz("state", "--repair")
    if stage.shell(checksum) != before:
        raise GzError(
            "DEMO_FAILED",
            "The rebuilt markers differ from the deleted ones.",
            "Please report it.",
        )


def _verify_and_attest(stage: _Sandbox) -> None:
    stage.say(
        "\n# A failed check blocks the run, and leaves its files open for the fix."
    )
    stage.gz("obpi", "pipeline", _ID, "--from=verify", expect=1)
    fixed = "def greet(name): return f'Hello, {name}!'\n"
    stage.edit("src/greet.py", fixed)
    stage.gz("obpi", "pipeline", _ID, "--from=verify")

    stage.say(
        "\n# Verified content is closed to the agent. A change that gets around the hook is caught."
    )
    stage.edit("src/greet.py", fixed + "# later\n", refused=True)
    stage.shell("echo '# later' >> src/greet.py")
    stage.gz(
        "obpi", "attest", _ID, "--attestor", "Demo", "--text", "Looks right", expect=1
    )

    stage.say("\n# One command and one yes: verify again, attest, commit.")
    stage.gz("done", stdin="y\n")
    stage.gz("obpi", "log", _ID)
    stage.gz("ledger", "validate")
