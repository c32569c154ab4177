"""Reads GitHub Copilot CLI's payloads, and writes our answers in its form.

It has two dialects, and the spelling of the event in a registration picks one. We
register `PreToolUse`, the dialect in which it also runs Claude Code's entries, so that
two registrations get the same payload. Both dialects are read, and get one answer.
"""

import sys

from gzhooks.gate import ADVISE, Call, Verdict
from gzhooks.hosts import (
    HookEvent,
    HostFields,
    as_object,
    command_argument,
    common_event,
    folder_field,
    is_from_vs_code,
    json_line,
    path_argument,
    text_field,
)
from gzhooks.shortcuts import parse_json

TITLE = "Copilot"

_FILE_TOOLS = ("Write", "Edit", "create", "edit", "apply_patch", "str_replace_editor")
_SHELL_TOOLS = ("Bash", "bash", "powershell")
_FROM_CAMEL_CASE = {
    "sessionId": "session_id",
    "toolName": "tool_name",
    "toolArgs": "tool_input",
}


def other_sender(payload: HostFields) -> str | None:
    """`vscode` if that sent the payload, since it also runs Copilot's entries."""
    return "vscode" if is_from_vs_code(payload) else None


def read_call(payload: HostFields) -> Call | None:
    payload = _in_one_dialect(payload)
    if text_field(payload, "hook_event_name", default="PreToolUse") != "PreToolUse":
        return None
    tool = text_field(payload, "tool_name")
    if tool not in (*_FILE_TOOLS, *_SHELL_TOOLS):
        return None
    folder = folder_field(payload, "cwd")
    if tool in _FILE_TOOLS and isinstance(payload.get("tool_input"), str):
        from gzhooks.gate.apply_patch import patch_call

        return patch_call(folder, text_field(payload, "tool_input"))

    arguments = as_object(payload.get("tool_input"), "its tool_input")
    if tool in _SHELL_TOOLS:
        command = command_argument(arguments)
        return Call(folder, command=command, powershell=tool == "powershell")
    # `str_replace_editor` goes by the name Edit even when it only shows a file.
    if arguments.get("command") == "view":
        return None
    return Call(folder, written=(path_argument(arguments, "path"),))


def _in_one_dialect(payload: HostFields) -> HostFields:
    renamed = {_FROM_CAMEL_CASE.get(key, key): payload[key] for key in payload}
    arguments = renamed.get("tool_input")
    # Its documentation has the arguments as JSON within a string.
    if isinstance(arguments, str) and arguments.startswith("{"):
        renamed["tool_input"] = parse_json(arguments.encode(errors="replace"))
    return renamed


def say(verdict: Verdict) -> int:
    """Print the verdict. On any exit but 0, Copilot refuses and may lose the reason."""
    from gzhooks.text import inert

    reason = inert(verdict.reason)
    if verdict.action == ADVISE:
        output = context_output("PreToolUse", reason)
    else:
        output = json_line(
            {"permissionDecision": verdict.action, "permissionDecisionReason": reason}
        )
    sys.stdout.buffer.write(output)
    return 0


def read_event(payload: HostFields) -> HookEvent:
    after = ("PostToolUse", "PostToolUseFailure")
    event = common_event(_in_one_dialect(payload), after, shell="Bash")
    # The other dialect does not name its event.
    event.is_after_tool |= "toolResult" in payload
    return event


def context_output(event: str, text: str) -> bytes:
    return json_line({"additionalContext": text})


def start_output(event: str, text: str, root: str) -> bytes:
    return context_output(event, text)
