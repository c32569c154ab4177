"""Runs a registered hook as Claude Code would, on a call whose answer is known."""

import os
import subprocess
import sys
import time

import msgspec

from gzhooks.config.layout import Project
from gzhooks.hosts.claude.schema import CommandEntry
from gzhooks.hosts.claude.settings import ClaudeHook
from gzhooks.hosts.host import Finding
from gzhooks.text import one_line, quoted

_PATIENCE_SECONDS = 30


def probe(project: Project, hook: ClaudeHook, entry: CommandEntry) -> Finding:
    patience = min(entry.timeout, _PATIENCE_SECONDS)
    started = time.perf_counter()
    try:
        done = subprocess.run(
            entry.command,
            shell=True,
            cwd=project.root,
            env=os.environ | {"CLAUDE_PROJECT_DIR": project.root, "CLAUDECODE": "1"},
            input=_payload(project, hook.event),
            capture_output=True,
            timeout=patience,
        )
    except subprocess.TimeoutExpired:
        fix = "Raise or remove the entry's `timeout`, and check that the disk answers."
        return Finding(
            "hooks", "fault", f"{hook.script} gave no answer in {patience:g} s.", fix
        )
    milliseconds = (time.perf_counter() - started) * 1000
    if _answered(project, hook.event, done):
        return Finding(
            "hooks", "ok", f"{hook.script} answers in {milliseconds:.0f} ms."
        )
    said = (
        (done.stderr or done.stdout)
        .decode(errors="replace")
        .strip()
        .rpartition("\n")[2][:200]
    )
    message = (
        f"{hook.script} does not work: "
        f"exit {done.returncode}, {one_line(said) or 'no output'}."
    )
    fix = (
        "Install gzhooks again, with its programs on PATH, "
        f"then run `{project.program.init()}`."
    )
    if " " in sys.executable:
        fix += " Use uv: under a path with a space, pip's copies of them cannot start."
    return Finding("hooks", "fault", message, fix)


def _payload(project: Project, event: str) -> bytes:
    # A shell command takes the gate through its parser as well as its table.
    write = {"command": f"echo > {quoted(project.ledger_for('OBPI'))}"}
    fields: dict[str, dict[str, object]] = {
        "PreToolUse": {"tool_name": "Bash", "tool_input": write},
        "SessionStart": {"source": "startup"},
        "PostToolUse": {
            "tool_name": "ExitPlanMode",
            "tool_response": {"plan": "OBPI-999.999.999-999"},
        },
    }
    return (
        msgspec.json.encode(
            {"hook_event_name": event, "cwd": project.root, **fields[event]}
        )
        + b"\n"
    )


def _answered(
    project: Project, event: str, done: subprocess.CompletedProcess[bytes]
) -> bool:
    if event == "PreToolUse" and project.config.gate == "off":
        return done.returncode == 0
    # The host ignores an answer that a stray line comes before.
    expected = 2 if event == "PreToolUse" else 0
    return done.returncode == expected and done.stdout.startswith(
        b'{"hookSpecificOutput"'
    )
