"""Reads Claude Code's payloads, and writes our answers in its form.

The modules in this package are the hooks that only Claude Code has.
"""

import os
import sys

from gzhooks.gate import DENY, Call, Verdict
from gzhooks.hosts import (
    HookEvent,
    HostFields,
    as_object,
    command_argument,
    common_event,
    folder_field,
    is_from_vs_code,
    nested_context,
    nested_output,
    nested_verdict,
    path_argument,
    shell_call,
    text_field,
)

TITLE = "Claude Code"
AFTER_TOOL = ("PostToolUse", "PostToolUseFailure")

_PATH_KEYS = {
    "Write": "file_path",
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "NotebookEdit": "notebook_path",
}


def other_sender(payload: HostFields) -> str | None:
    """The name of the agent that sent this, if Claude Code did not.

    Copilot, VS Code and Cursor run its entries unasked. Codex and Gemini run copies.
    """
    if "cursor_version" in payload:
        return "cursor"
    if "turn_id" in payload and payload.get("tool_name") in ("Bash", "apply_patch"):
        return "codex"
    if "timestamp" not in payload:
        return None
    if payload.get("hook_event_name") in ("BeforeTool", "AfterTool"):
        return "gemini"
    if is_from_vs_code(payload):
        return "vscode"
    # Claude Code may gain a time stamp one day, but it always names its transcript.
    if "transcript_path" not in payload or "stop_reason" in payload:
        return "copilot"
    return None


def read_call(payload: HostFields) -> Call | None:
    event = text_field(payload, "hook_event_name", default="PreToolUse")
    tool = text_field(payload, "tool_name")
    folder = folder_field(payload, "cwd")
    arguments = as_object(payload.get("tool_input", {}), "its tool_input")
    if event != "PreToolUse":
        return None
    if not tool:
        raise ValueError("it has no tool_name")

    if tool in _PATH_KEYS:
        return Call(folder, written=(path_argument(arguments, _PATH_KEYS[tool]),))
    # Monitor can also watch something that is no command.
    if tool in ("Bash", "PowerShell") or (tool == "Monitor" and "command" in arguments):
        call = shell_call(payload, folder, command_argument(arguments))
        call.powershell = tool == "PowerShell"
        return call
    return None


def say(verdict: Verdict) -> int:
    from gzhooks.text import inert

    sys.stdout.buffer.write(nested_verdict(verdict))
    if verdict.action == DENY:
        # With exit 2 the host reads stderr, so the denial holds even if stdout is lost.
        sys.stderr.buffer.write(inert(verdict.reason).encode() + b"\n")
        return 2
    return 0


def read_event(payload: HostFields) -> HookEvent:
    event = common_event(payload, AFTER_TOOL, shell="Bash")
    event.began_in = began_in(event.folder)
    # The resident server is given the number as text.
    milliseconds = str(payload.get("duration_ms"))
    if milliseconds.isdecimal():
        event.seconds = int(milliseconds) / 1000
    return event


def began_in(folder: str) -> str:
    """Where the conversation began. `folder` is where it is now."""
    return os.environ.get("CLAUDE_PROJECT_DIR") or folder


context_output = nested_context


def start_output(event: str, text: str, root: str) -> bytes:
    """The answer at a conversation's start. A new worktree first gets the skill."""
    from gzhooks.hosts.claude import skill

    if skill.bring_into_worktree(root):
        return nested_output(event, reloadSkills=True, additionalContext=text)
    return context_output(event, text)
