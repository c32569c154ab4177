"""The watch as a hook: the payload of a tool that has run in, some context out.

Most commands only read. For those, this imports next to nothing.
"""

from gzhooks.gate.readonly import changes_no_file
from gzhooks.hosts.claude.protocol import TITLE, host_output, text_field
from gzhooks.hosts.gate_process import run_advisory_hook

EVENTS = ("PostToolUse", "PostToolUseFailure")


def main() -> None:
    run_advisory_hook("pipeline-watch", TITLE, watch_output)


def watch_output(payload: object) -> bytes:
    """Empty if there is nothing to report. Raises ValueError for what is no payload."""
    if not isinstance(payload, dict):
        raise ValueError("it is not an object")
    event = text_field(payload, "hook_event_name")
    folder = text_field(payload, "cwd")
    if not folder:
        raise ValueError("it has no cwd")
    if event not in EVENTS or _only_read(payload):
        return b""

    from gzhooks.hosts.claude.folders import conversation_root
    from gzhooks.text import inert
    from gzhooks.watch.look import look

    root = conversation_root(folder)
    if root is None:
        return b""
    session = text_field(payload, "session_id")
    try:
        text = look(root, session, seconds=_seconds(payload), folder=folder)
    except OSError as error:
        text = f"gzhooks cannot tell what that changed: {error}"
    return host_output(event, additionalContext=inert(text)) if text else b""


def _only_read(payload: dict[str, object]) -> bool:
    arguments = payload.get("tool_input")
    if payload.get("tool_name") != "Bash" or not isinstance(arguments, dict):
        return False
    command = arguments.get("command")
    return isinstance(command, str) and changes_no_file(command)


def _seconds(payload: dict[str, object]) -> float | None:
    """How long the tool ran. The resident server is given the number as text."""
    milliseconds = str(payload.get("duration_ms"))
    return int(milliseconds) / 1000 if milliseconds.isdecimal() else None
