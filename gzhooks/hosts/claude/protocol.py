"""A PreToolUse payload in, and Claude Code's form of the gate's verdict out.

`read_call` runs before the screen, so it checks the payload without msgspec.
"""

import sys

from gzhooks.gate import ADVISE, DENY, Call, Verdict

TITLE = "Claude Code"

_SHELL_TOOLS = ("Bash", "Monitor")
_PATH_KEYS = {
    "Write": "file_path",
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "NotebookEdit": "notebook_path",
}


def read_call(payload: object) -> Call | None:
    if not isinstance(payload, dict):
        raise ValueError("it is not an object")
    event = _text(payload, "hook_event_name", default="PreToolUse")
    tool = _text(payload, "tool_name")
    folder = _text(payload, "cwd")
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
        path = _text(arguments, key)
        if not path or "\0" in path:
            raise ValueError(f"it has no usable tool_input.{key}")
        return Call(folder, written=(path,))
    if tool in _SHELL_TOOLS and "command" in arguments:
        return Call(folder, command=_text(arguments, "command"))
    # Monitor can also watch something that is no command, but Bash always has one.
    if tool == "Bash":
        raise ValueError("it has no usable tool_input.command")
    return None


def _text(fields: dict[str, object], key: str, default: str = "") -> str:
    value = fields.get(key, default)
    if not isinstance(value, str):
        raise ValueError(f"its {key} is not text")
    if value.isascii():
        return value
    # The host passes half a surrogate pair on to the system as a replacement character.
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def say(verdict: Verdict) -> int:
    from gzhooks.text import inert

    reason = inert(verdict.reason)
    if verdict.action == ADVISE:
        say_to_host("PreToolUse", additionalContext=reason)
        return 0
    say_to_host(
        "PreToolUse", permissionDecision=verdict.action, permissionDecisionReason=reason
    )
    if verdict.action == DENY:
        # With exit 2 the host reads stderr, so the denial holds even if stdout is lost.
        sys.stderr.buffer.write(reason.encode() + b"\n")
        return 2
    return 0


def say_to_host(event: str, **fields: str) -> None:
    import msgspec

    output = {"hookSpecificOutput": {"hookEventName": event, **fields}}
    sys.stdout.buffer.write(msgspec.json.encode(output) + b"\n")
