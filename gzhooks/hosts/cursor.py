"""Reads Cursor's payloads, and writes our answers in its form.

It has no registration of its own, since it runs Claude Code's hooks. This follows
Cursor's documentation, and has not been tried against Cursor itself.
"""

import os
import sys

from gzhooks.gate import ADVISE, Call, Verdict
from gzhooks.hosts import (
    HookEvent,
    HostFields,
    as_object,
    command_argument,
    command_in,
    folder_field,
    json_line,
    no_other_sender,
    path_argument,
    reason_without_asking,
    text_field,
)

TITLE = "Cursor"

other_sender = no_other_sender


def read_call(payload: HostFields) -> Call | None:
    # Under another host's entry, the event may keep that host's spelling.
    if text_field(payload, "hook_event_name").lower() != "pretooluse":
        return None
    tool = text_field(payload, "tool_name")
    if tool not in ("Shell", "Write", "Delete"):
        return None
    folder = _folder(payload)
    arguments = as_object(payload.get("tool_input"), "its tool_input")
    if tool == "Shell":
        inner = folder_field(arguments, "working_directory")
        inner = inner or folder_field(arguments, "cwd")
        return Call(os.path.join(folder, inner), command=command_argument(arguments))
    path = path_argument(arguments, "path" if "path" in arguments else "file_path")
    if tool == "Delete":
        return Call(folder, removed=(path,))
    return Call(folder, written=(path,))


def _folder(payload: HostFields) -> str:
    """`cwd`, or else the window's first folder, or else our own."""
    match payload.get("workspace_roots"):
        case [str(workspace), *_] if "\0" not in workspace:
            return folder_field(payload, "cwd") or workspace
    return folder_field(payload, "cwd") or os.getcwd()


def say(verdict: Verdict) -> int:
    """Print a denial. Before a tool, Cursor ignores an "ask" and takes no advice."""
    if verdict.action != ADVISE:
        reason = reason_without_asking(verdict)
        # Its command line shows the model only the user's message.
        messages = {"user_message": reason, "agent_message": reason}
        sys.stdout.buffer.write(json_line({"permission": "deny", **messages}))
    return 0


def read_event(payload: HostFields) -> HookEvent:
    name = text_field(payload, "hook_event_name")
    event = HookEvent(name, _folder(payload), text_field(payload, "conversation_id"))
    # After a failure it takes no context, so the report waits for the next command.
    event.is_after_tool = name.lower() == "posttooluse"
    if payload.get("tool_name") == "Shell":
        event.command = command_in(payload.get("tool_input"))
    return event


def context_output(event: str, text: str) -> bytes:
    return json_line({"additional_context": text})


def start_output(event: str, text: str, root: str) -> bytes:
    return context_output(event, text)
