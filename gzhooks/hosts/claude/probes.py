"""Runs a registered hook as Claude Code would, on a call whose answer is known."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from gzhooks import disk
from gzhooks.config.layout import CONFIG, Project
from gzhooks.hosts import HostFields
from gzhooks.hosts.claude.agent import SKILL_NAME
from gzhooks.hosts.claude.resident.diagnosis import probe_server
from gzhooks.hosts.claude.schema import CommandEntry, McpEntry
from gzhooks.hosts.claude.settings import APPROVE, GATE, RESUME, ROUTER, STOP
from gzhooks.hosts.host import Finding
from gzhooks.hosts.registration.entries import AgentHook
from gzhooks.hosts.registration.probing import (
    PATIENCE_SECONDS,
    Probe,
    project_with_a_stray_change,
    refused_command,
    run_probe,
)

# A server's first call loads what the later ones find ready, so it is called again.
_SERVER_CALLS = 9
# How an answer begins, for the hooks that speak to the person.
_ANSWERS = {APPROVE: b'{"decision":"block"', STOP: b'{"systemMessage"'}


def probe(
    project: Project, hook: AgentHook, entry: CommandEntry | McpEntry, home: str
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
    hook: AgentHook,
    entry: CommandEntry,
    payload: HostFields,
    must_speak: bool,
) -> Finding:
    def is_right(code: int, output: bytes) -> bool:
        expected_code = 2 if hook is GATE and must_speak else 0
        # The host ignores an answer that a stray line comes before.
        has_spoken = output.startswith(_ANSWERS.get(hook, b'{"hookSpecificOutput"'))
        return code == expected_code and (has_spoken or not must_speak)

    environment = {"CLAUDE_PROJECT_DIR": project.root, "CLAUDECODE": "1"}
    patience = min(entry.timeout, PATIENCE_SECONDS)
    return run_probe(
        project,
        Probe(
            "hooks", hook.title, entry.command, payload, is_right, environment, patience
        ),
    )


@contextmanager
def _payload(project: Project, hook: AgentHook) -> Iterator[HostFields]:
    common: HostFields = {"hook_event_name": hook.event, "cwd": project.root}
    if hook is GATE:
        yield common | {"tool_name": "Bash", "tool_input": refused_command(project)}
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
        with project_with_a_stray_change() as scratch:
            call = {"tool_name": "PowerShell", "duration_ms": PATIENCE_SECONDS * 1000}
            yield common | call | {"cwd": scratch}
