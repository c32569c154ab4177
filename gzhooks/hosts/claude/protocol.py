"""A PreToolUse payload in, Claude Code's form of the gate's verdict out."""

import os
import sys

import msgspec

from gzhooks.gate.call import Verdict
from gzhooks.gate.screen import PATH_KEYS, PAYLOAD_LIMIT, SHELL_TOOLS
from gzhooks.text import inert


class Call(msgspec.Struct):
    hook_event_name: str = "PreToolUse"
    tool_name: str = ""
    tool_input: dict[str, object] = {}
    cwd: str = ""


def answer(payload: object, size: int) -> int:
    """Print the decision and return the exit code. To pass is to say nothing: `allow` would skip prompts."""
    if size > PAYLOAD_LIMIT:
        return _say(
            Verdict(
                "deny",
                "The call is over gzhooks' limit of 64 MiB. Write the file in smaller parts.",
            )
        )
    try:
        call = msgspec.convert(payload, Call)
        subject = _subject(call)
    except ValueError as error:
        print(
            inert(
                f"pipeline-gate: the input is not a Claude Code hook payload in JSON ({error})."
            ),
            file=sys.stderr,
        )
        return 1
    try:
        verdict = (
            None
            if subject is None
            else _judge(call.tool_name, _as_written(subject), _as_written(call.cwd))
        )
    except Exception as error:
        from gzhooks import crash

        print(crash.report(error), file=sys.stderr)
        return 3
    return _say(verdict) if verdict else 0


def _subject(call: Call) -> str | None:
    """The path or command to judge, or None for a call that writes nothing."""
    if call.hook_event_name != "PreToolUse":
        return None
    if not call.tool_name:
        raise ValueError("it has no tool_name")
    key = "command" if call.tool_name in SHELL_TOOLS else PATH_KEYS.get(call.tool_name)
    if key is None or (call.tool_name == "Monitor" and key not in call.tool_input):
        return None
    subject = call.tool_input.get(key)
    if not isinstance(subject, str) or (
        key != "command" and (not subject or "\0" in subject)
    ):
        raise ValueError(f"it has no usable tool_input.{key}")
    if "\0" in call.cwd:
        raise ValueError("its cwd is no path")
    return subject


def _as_written(text: str) -> str:
    """The host passes half a surrogate pair on to the system as a replacement character."""
    return (
        text
        if text.isascii()
        else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )


def _judge(tool: str, subject: str, cwd: str) -> Verdict | None:
    if tool in SHELL_TOOLS:
        from gzhooks.gate.commands import judge_command

        return judge_command(subject, cwd or os.getcwd())
    from gzhooks.gate.writes import judge_write

    return judge_write(os.path.join(cwd, subject))


def _say(verdict: Verdict) -> int:
    reason = inert(verdict.reason)
    output = {"hookEventName": "PreToolUse"}
    if verdict.action == "advise":
        output["additionalContext"] = reason
    else:
        output |= {
            "permissionDecision": verdict.action,
            "permissionDecisionReason": reason,
        }
    sys.stdout.buffer.write(msgspec.json.encode({"hookSpecificOutput": output}) + b"\n")
    if verdict.action != "deny":
        return 0
    sys.stderr.buffer.write(reason.encode() + b"\n")
    return 2
