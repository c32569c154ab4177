"""The programs that call our hooks. Each has one folder here, and no rule of its own.

This module has what their `protocol` modules share. Those run before the screen, so it
loads no library, and it stands here to save every call the import of one more module.
"""

from gzhooks.gate import ASK, Verdict

# A JSON object from a host, whose fields are yet to be checked.
HostFields = dict[str, object]


class Occasion:
    """Why a hook that only informs was called: a start, or a tool that has run."""

    def __init__(self, event: str, folder: str, session: str) -> None:
        if not folder or "\0" in folder:
            raise ValueError("it has no usable cwd")
        self.event = event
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


def common_occasion(
    payload: HostFields, after: tuple[str, ...], shell: str
) -> Occasion:
    """For the fields that most hosts share.

    `after` are the host's events that follow a tool, and `shell` is its shell tool.
    """
    occasion = Occasion(
        text_field(payload, "hook_event_name"),
        text_field(payload, "cwd"),
        text_field(payload, "session_id"),
    )
    occasion.is_after_tool = occasion.event in after
    if payload.get("tool_name") == shell:
        occasion.command = command_in(payload.get("tool_input"))
    return occasion


def command_in(arguments: object) -> str | None:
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
    """Empty if the field is absent or null."""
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


def reason_without_asking(verdict: Verdict) -> str:
    """For a host that cannot put a question to the human, and so refuses instead."""
    from gzhooks.text import inert

    if verdict.action != ASK:
        return inert(verdict.reason)
    advice = "No prompt can be shown here, so this is refused. Ask the human to do it."
    return f"{inert(verdict.reason)}\n{advice}"


def nested_output(event: str, **fields: object) -> bytes:
    """The form of answer that most hosts read."""
    return json_line({"hookSpecificOutput": {"hookEventName": event, **fields}})


def json_line(value: object) -> bytes:
    import msgspec

    return msgspec.json.encode(value) + b"\n"
