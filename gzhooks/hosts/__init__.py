"""What runs in a hook: a module for each host, and the hooks that they share.

An agent's module translates payloads and answers, and has no rule of its own. What they
share is here, to save each call the import of one more module. All of them load before
the gate's screen, so they import no library at the top.
"""

from gzhooks.gate import ADVISE, ASK, Call, Verdict

# A JSON object from a host, whose fields are yet to be checked.
HostFields = dict[str, object]

# Importing `typing` would cost more than the whole screen.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    class Host(Protocol):
        """The interface of an agent's module. mypy checks each in `gate_process`.

        The readers raise ValueError for what is no payload of this agent's.
        """

        # Its name for people.
        TITLE: str

        def other_sender(self, payload: HostFields) -> str | None:
            """The name of the agent that sent this, if another runs our entries."""

        def read_call(self, payload: HostFields) -> Call | None:
            """What a tool is about to do. None if it changes nothing."""

        def say(self, verdict: Verdict) -> int:
            """Print the verdict in the agent's form, and return the exit code."""

        def read_event(self, payload: HostFields) -> "HookEvent":
            """The event for a hook that refuses nothing, such as the watch."""

        def context_output(self, event: str, text: str) -> bytes:
            """The answer that passes text to the model."""

        def start_output(self, event: str, text: str, root: str) -> bytes:
            """The `context_output` for a conversation's start. It may set up `root`."""


class HookEvent:
    """The event for a hook that refuses nothing, such as a start or a tool's end."""

    def __init__(self, name: str, folder: str, session: str) -> None:
        if not folder or "\0" in folder:
            raise ValueError("it has no usable cwd")
        self.name = name
        self.folder = folder
        self.session = session
        # Where the conversation began, which counts if `folder` is in no project.
        # Most hosts start their hooks there.
        self.began_in = "."
        # Whether a tool has just run.
        self.is_after_tool = False
        # Its command, if it was a POSIX shell's.
        self.command: str | None = None
        # How long it ran, if the host says.
        self.seconds: float | None = None


def common_event(payload: HostFields, after: tuple[str, ...], shell: str) -> HookEvent:
    """Read the fields that most hosts share.

    `after` are the host's events that follow a tool, and `shell` is its shell tool.
    """
    event = HookEvent(
        text_field(payload, "hook_event_name"),
        text_field(payload, "cwd"),
        text_field(payload, "session_id"),
    )
    event.is_after_tool = event.name in after
    if payload.get("tool_name") == shell:
        event.command = command_in(payload.get("tool_input"))
    return event


def no_other_sender(payload: HostFields) -> None:
    """The `other_sender` for an agent whose hook entries no other agent runs."""


def is_from_vs_code(payload: HostFields) -> bool:
    """Whether VS Code sent this, and not the agent whose entry it has run.

    Claude Code gives its permission mode, Copilot's command line names its transcript
    only with a reason for stopping, and both begin a tool's name with a capital.
    """
    is_stamped = "timestamp" in payload
    if not is_stamped or "permission_mode" in payload or "stop_reason" in payload:
        return False
    tool = str(payload.get("tool_name", ""))
    has_its_fields = "transcript_path" in payload or "tool_use_id" in payload
    return has_its_fields and not tool[:1].isupper()


def command_in(arguments: object) -> str | None:
    """The `command` among a tool's arguments, if it is there and is text."""
    command = arguments.get("command") if isinstance(arguments, dict) else None
    return command if isinstance(command, str) else None


def as_object(value: object, name: str) -> HostFields:
    if not isinstance(value, dict):
        raise ValueError(f"{name} is not an object")
    return value


def text_field(fields: HostFields, key: str, default: str = "") -> str:
    value = fields.get(key, default)
    if not isinstance(value, str):
        raise ValueError(f"its {key} is not text")
    if value.isascii():
        return value
    # A host passes half a surrogate pair on to the system as a replacement character.
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def folder_field(fields: HostFields, key: str) -> str:
    """The folder that a field names. Empty if it is absent or null."""
    folder = "" if fields.get(key) is None else text_field(fields, key)
    if "\0" in folder:
        raise ValueError(f"its {key} is no path")
    return folder


def path_argument(arguments: HostFields, key: str) -> str:
    path = text_field(arguments, key)
    if not path or "\0" in path:
        raise ValueError(f"it has no usable tool_input.{key}")
    return path


def command_argument(arguments: HostFields) -> str:
    if "command" not in arguments:
        raise ValueError("it has no usable tool_input.command")
    return text_field(arguments, "command")


def shell_call(payload: HostFields, folder: str, command: str) -> Call:
    """The call of a shell, from a host whose payloads name the session and model."""
    call = Call(folder, command=command)
    session, model = payload.get("session_id"), payload.get("model")
    # Neither bears on the verdict, so an odd one is no reason to fail.
    call.session = session if isinstance(session, str) else ""
    call.model = model if isinstance(model, str) else ""
    return call


def reason_without_asking(verdict: Verdict) -> str:
    """The verdict's reason, for a host that cannot ask the human and so refuses."""
    from gzhooks.text import inert

    if verdict.action != ASK:
        return inert(verdict.reason)
    advice = "No prompt can be shown here, so this is refused. Ask the human to do it."
    return f"{inert(verdict.reason)}\n{advice}"


def nested_verdict(verdict: Verdict) -> bytes:
    """The verdict under `hookSpecificOutput`, for a host that can ask the human."""
    from gzhooks.text import inert

    reason = inert(verdict.reason)
    if verdict.action == ADVISE:
        return nested_context("PreToolUse", reason)
    return nested_output(
        "PreToolUse", permissionDecision=verdict.action, permissionDecisionReason=reason
    )


def nested_context(event: str, text: str) -> bytes:
    """The `context_output` of a host that reads `hookSpecificOutput`."""
    return nested_output(event, additionalContext=text)


def nested_output(event: str, **fields: object) -> bytes:
    """An answer under `hookSpecificOutput`, which most hosts read."""
    return json_line({"hookSpecificOutput": {"hookEventName": event, **fields}})


def json_line(value: object) -> bytes:
    import msgspec

    return msgspec.json.encode(value) + b"\n"
