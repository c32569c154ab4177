"""Gemini's payloads in, and its forms of our answers out."""

import os
import sys

from gzhooks.gate import ADVISE, Call, Verdict
from gzhooks.hosts import (
    HostFields,
    Occasion,
    as_object,
    command_argument,
    common_occasion,
    folder_field,
    json_line,
    nested_output,
    reason_without_asking,
    text_field,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gzhooks.gate.shell.effect import CommitOrPush

TITLE = "Gemini"
SHELL_TOOL = "run_shell_command"


def read_call(payload: HostFields) -> Call | None:
    if text_field(payload, "hook_event_name") != "BeforeTool":
        return None
    tool = text_field(payload, "tool_name")
    if tool not in (SHELL_TOOL, "write_file", "replace"):
        return None
    folder = folder_field(payload, "cwd") or os.getcwd()
    arguments = as_object(payload.get("tool_input"), "its tool_input")
    if tool == SHELL_TOOL:
        inner = folder_field(arguments, "dir_path")
        folder = os.path.normpath(os.path.join(folder, inner))
        command = command_argument(arguments)
        return Call(folder, command=command, run_git_hook=_run_git_hook)

    from gzhooks.hosts.gemini import paths

    path = text_field(arguments, "file_path")
    if not path:
        raise ValueError("it has no usable tool_input.file_path")
    # With no old text, `replace` creates a file just as `write_file` does.
    if tool == "replace" and arguments.get("old_string") != "":
        return Call(folder, written=paths.edited(folder, path))
    return Call(folder, written=(paths.written(folder, path),))


def _run_git_hook(act: "CommitOrPush") -> Verdict | None:
    """Gemini's shell switches git's hooks off, and has no setting to keep them."""
    from gzhooks.hosts.gemini.agent import AGENT
    from gzhooks.hosts.git.foreseen import run_hook_beforehand

    return run_hook_beforehand(act, AGENT)


def say(verdict: Verdict) -> int:
    """An "ask" would hang Gemini under `-p`, and a hook cannot tell that it is."""
    reason = reason_without_asking(verdict)
    if verdict.action == ADVISE:
        # Before a tool, only the person can be told something without a refusal.
        output = {"systemMessage": reason}
    else:
        output = {"decision": "block", "reason": reason}
    sys.stdout.buffer.write(json_line(output))
    return 0


def read_occasion(payload: HostFields) -> Occasion:
    return common_occasion(payload, ("AfterTool",), shell=SHELL_TOOL)


def context_output(event: str, text: str) -> bytes:
    return nested_output(event, additionalContext=text)
