"""Runs a registered hook as Claude Code would, on a call whose answer is known."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from gzhooks import disk
from gzhooks.config.layout import CONFIG, Project
from gzhooks.git.run import git
from gzhooks.hosts.claude.agent import SKILL_NAME
from gzhooks.hosts.claude.resident.diagnosis import probe_server
from gzhooks.hosts.claude.schema import CommandEntry, McpEntry
from gzhooks.hosts.claude.settings import (
    APPROVE,
    GATE,
    RESUME,
    ROUTER,
    STOP,
    ClaudeHook,
)
from gzhooks.hosts.host import Finding
from gzhooks.text import one_line, quoted

_PATIENCE_SECONDS = 30
# A server's first call loads what the later ones find ready, so it is called again.
_SERVER_CALLS = 9
# How an answer begins, for the hooks that speak to the person.
_ANSWERS = {APPROVE: b'{"decision":"block"', STOP: b'{"systemMessage"'}


def probe(
    project: Project, hook: ClaudeHook, entry: CommandEntry | McpEntry, home: str
) -> Finding:
    """`home` is the folder whose settings have the entry."""
    must_speak = hook is not GATE or project.config.gate != "off"
    with _payload(project, hook) as payload:
        if isinstance(entry, CommandEntry):
            return _probe_command(project, hook, entry, payload, must_speak)
        part = "gate" if hook is GATE else f"watch on {hook.event}"
        payloads = [payload] * _SERVER_CALLS
        return probe_server(project, home, part, payloads, must_speak=must_speak)


def _probe_command(
    project: Project,
    hook: ClaudeHook,
    entry: CommandEntry,
    payload: dict[str, Any],
    must_speak: bool,
) -> Finding:
    patience = min(entry.timeout, _PATIENCE_SECONDS)
    started = time.perf_counter()
    try:
        done = subprocess.run(
            entry.command,
            shell=True,
            cwd=project.root,
            env=os.environ | {"CLAUDE_PROJECT_DIR": project.root, "CLAUDECODE": "1"},
            input=msgspec.json.encode(payload) + b"\n",
            capture_output=True,
            timeout=patience,
        )
    except subprocess.TimeoutExpired:
        message = f"{hook.title} gave no answer in {patience:g} s."
        fix = "Raise or remove the entry's `timeout`, and check that the disk answers."
        return Finding("hooks", "fault", message, fix)
    milliseconds = (time.perf_counter() - started) * 1000

    expected_code = 2 if hook is GATE and must_speak else 0
    # The host ignores an answer that a stray line comes before.
    has_spoken = done.stdout.startswith(_ANSWERS.get(hook, b'{"hookSpecificOutput"'))
    if done.returncode == expected_code and (has_spoken or not must_speak):
        return Finding("hooks", "ok", f"{hook.title} answers in {milliseconds:.0f} ms.")
    return _broken(project, hook, done)


def _broken(
    project: Project, hook: ClaudeHook, done: subprocess.CompletedProcess[bytes]
) -> Finding:
    output = (done.stderr or done.stdout).decode(errors="replace")
    last_line = output.strip().rpartition("\n")[2][:200]
    message = (
        f"{hook.title} does not work: "
        f"exit {done.returncode}, {one_line(last_line) or 'no output'}."
    )
    fix = (
        "Install gzhooks again, with its programs on PATH, "
        f"then run `{project.program.init()}`."
    )
    if " " in sys.executable:
        fix += " Use uv: under a path with a space, pip's copies of them cannot start."
    return Finding("hooks", "fault", message, fix)


@contextmanager
def _payload(project: Project, hook: ClaudeHook) -> Iterator[dict[str, Any]]:
    common = {"hook_event_name": hook.event, "cwd": project.root}
    if hook is GATE:
        # A shell command takes the gate through its parser as well as its table.
        write = {"command": f"echo > {quoted(project.ledger_for('OBPI'))}"}
        yield common | {"tool_name": "Bash", "tool_input": write}
    elif hook is RESUME:
        yield common | {"source": "startup"}
    elif hook is ROUTER:
        response = {"plan": "OBPI-999.999.999-999"}
        yield common | {"tool_name": "ExitPlanMode", "tool_response": response}
    elif hook is APPROVE:
        # We are not the host, so it refuses.
        yield common | {"command_name": SKILL_NAME}
    elif hook is STOP:
        # It always has something to say of a project that cannot be read.
        with tempfile.TemporaryDirectory() as scratch:
            disk.replace(os.path.join(scratch, CONFIG), b"=", durable=False)
            yield common | {"cwd": scratch}
    else:
        # The watch speaks only of a change, and the doctor makes none in the project.
        with tempfile.TemporaryDirectory() as scratch:
            git(scratch, "init", "-q")
            for name, content in ((CONFIG, b'guarded = ["stray"]\n'), ("stray", b"")):
                disk.replace(os.path.join(scratch, name), content, durable=False)
            call = {"tool_name": "PowerShell", "duration_ms": _PATIENCE_SECONDS * 1000}
            yield common | call | {"cwd": scratch}
