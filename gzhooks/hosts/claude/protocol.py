"""A PreToolUse payload in, and Claude Code's form of the gate's verdict out.

`read_call` runs before the screen, so it checks the payload without msgspec.
"""

import sys

from gzhooks.gate import ADVISE, DENY, Call, Verdict

TITLE = "Claude Code"

_SHELL_TOOLS = ("Bash", "Monitor", "PowerShell")
_PATH_KEYS = {
    "Write": "file_path",
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "NotebookEdit": "notebook_path",
}


def read_call(payload: object) -> Call | None:
    if not isinstance(payload, dict):
        raise ValueError("it is not an object")
    event = text_field(payload, "hook_event_name", default="PreToolUse")
    tool = text_field(payload, "tool_name")
    folder = text_field(payload, "cwd")
    arguments = payload.get("tool_input", {})
    if not isinstance(arguments, dict):
        raise ValueError("its tool_input is not an object")
    if event != "PreToolUse":
        return None
    if not tool:
        raise ValueError("it has no tool_name")
    if "\0" in folder:
        raise ValueError("its cwd is no path")

    if tool in _PATH_KEYS:
        key = _PATH_KEYS[tool]
        path = text_field(arguments, key)
        if not path or "\0" in path:
            raise ValueError(f"it has no usable tool_input.{key}")
        return Call(folder, written=(path,))
    if tool in _SHELL_TOOLS and "command" in arguments:
        command = text_field(arguments, "command")
        return Call(folder, command=command, powershell=tool == "PowerShell")
    # Monitor can also watch something that is no command, but a shell always has one.
    if tool in ("Bash", "PowerShell"):
        raise ValueError("it has no usable tool_input.command")
    return None


def text_field(fields: dict[str, object], key: str, default: str = "") -> str:
    value = fields.get(key, default)
    if not isinstance(value, str):
        raise ValueError(f"its {key} is not text")
    if value.isascii():
        return value
    # The host passes half a surrogate pair on to the system as a replacement character.
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def say(verdict: Verdict) -> int:
    from gzhooks.text import inert

    sys.stdout.buffer.write(verdict_output(verdict))
    if verdict.action == DENY:
        # With exit 2 the host reads stderr, so the denial holds even if stdout is lost.
        sys.stderr.buffer.write(inert(verdict.reason).encode() + b"\n")
        return 2
    return 0


def verdict_output(verdict: Verdict) -> bytes:
    from gzhooks.text import inert

    reason = inert(verdict.reason)
    if verdict.action == ADVISE:
        return host_output("PreToolUse", additionalContext=reason)
    return host_output(
        "PreToolUse", permissionDecision=verdict.action, permissionDecisionReason=reason
    )


def host_output(event: str, **fields: object) -> bytes:
    import msgspec

    output = {"hookSpecificOutput": {"hookEventName": event, **fields}}
    return msgspec.json.encode(output) + b"\n"
