"""Calls the registered hooks as Claude Code does, in the environment that it gives."""

import json
import os

SETTINGS = ".claude/settings.local.json"
SKILL = ".claude/skills/gz-done/SKILL.md"


def hook_environment():
    return {
        "CLAUDECODE": "1",
        "AI_AGENT": "claude-code_2-1-358_harness",
        "CLAUDE_CODE_SESSION_ID": "session-1",
        "CLAUDE_CODE_ENTRYPOINT": "cli",
        "CLAUDE_CODE_CHILD_SESSION": "1",
        "CLAUDE_CODE_SESSION_ATTENDED": "1",
        "CLAUDE_PID": str(os.getpid()),
    }


def registered_command(repo, event):
    (group,) = json.loads((repo / SETTINGS).read_text())["hooks"][event]
    return group["hooks"][0]["command"]


def call_hook(repo, event, *, env=None, **fields):
    """The hook's answer, which is empty if it says nothing."""
    payload = {"hook_event_name": event, "session_id": "session-1"}
    payload |= {"cwd": str(repo.root), **fields}
    result = repo.run(
        "sh",
        "-c",
        registered_command(repo, event),
        stdin=json.dumps(payload),
        env=hook_environment() | (env or {}),
    )
    assert result.err == ""
    return result.json if result.out else {}
