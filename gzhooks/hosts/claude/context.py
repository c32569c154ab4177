"""What the hooks that only inform the model share: a payload in, some context out."""

import os
import sys
from collections.abc import Callable

import msgspec

from gzhooks.config.locate import find_root
from gzhooks.errors import GzError
from gzhooks.gate.screen import PAYLOAD_LIMIT, parse
from gzhooks.text import inert


class Payload(msgspec.Struct):
    hook_event_name: str
    cwd: str
    tool_response: object = None


def inform(hook: str, compose: Callable[[str, Payload], str]) -> int:
    """Tell the model what `compose` makes of the project root and the payload. Returns the exit code."""
    try:
        payload = msgspec.convert(
            parse(sys.stdin.buffer.read(PAYLOAD_LIMIT + 1)), Payload
        )
        root = find_root(os.path.realpath(payload.cwd))
    except ValueError as error:
        print(
            inert(
                f"{hook}: the input is not a Claude Code hook payload in JSON ({error})."
            ),
            file=sys.stderr,
        )
        return 1
    try:
        text = compose(root, payload) if root else ""
    except (GzError, OSError) as error:
        # Only text at exit 0 reaches the model.
        text = f"gzhooks cannot tell where the pipeline stands: {error}"
    except Exception as error:
        from gzhooks import crash

        print(crash.report(error), file=sys.stderr)
        return 3
    if text:
        output = {
            "hookEventName": payload.hook_event_name,
            "additionalContext": inert(text),
        }
        sys.stdout.buffer.write(
            msgspec.json.encode({"hookSpecificOutput": output}) + b"\n"
        )
    return 0
