"""The hooks that only inform the model: a payload in, some context out."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress

import msgspec

from gzhooks.config.locate import find_root
from gzhooks.errors import GzError
from gzhooks.hosts.briefing import briefing
from gzhooks.hosts.claude.protocol import TITLE, host_output
from gzhooks.hosts.gate_process import PAYLOAD_LIMIT, read_input, reject_input
from gzhooks.shortcuts import parse_json
from gzhooks.text import inert
from gzhooks.watch.look import begin

# Past 10,000 UTF-16 units, Claude Code gives the model a file's name and not the text.
_ROOM = 9_500


class Payload(msgspec.Struct):
    hook_event_name: str
    cwd: str
    session_id: str = ""
    tool_response: object = None


def resume() -> int:
    """The SessionStart hook."""
    return inform("pipeline-resume", _welcome, _provide_skill)


def _provide_skill(root: str) -> dict[str, object]:
    # The router shares this module, and has no use for the skill.
    from gzhooks.hosts.claude import skill

    with suppress(GzError, OSError):
        if skill.bring_into_worktree(root):
            return {"reloadSkills": True}
    return {}


def _welcome(root: str, payload: Payload) -> str:
    # If the watch cannot work here, it says so itself after the first command.
    with suppress(OSError):
        begin(root, payload.session_id)
    return briefing(root, _ROOM)


def inform(
    hook: str,
    compose: Callable[[str, Payload], str],
    prepare: Callable[[str], dict[str, object]] = lambda root: {},
) -> int:
    """Tell the model what `compose` makes of the project root and the payload.

    `prepare` runs first, and gives more fields for the host. Returns the exit code.
    """
    try:
        payload = _read_payload()
        root = find_root(os.path.realpath(payload.cwd))
    except ValueError as error:
        return reject_input(hook, TITLE, error)
    if root is None:
        return 0
    fields = prepare(root)
    try:
        text = compose(root, payload)
    except (GzError, OSError) as error:
        # Only text at exit 0 reaches the model.
        text = f"gzhooks cannot tell where the pipeline stands: {error}"
    except Exception as error:
        from gzhooks import crash

        print(crash.report(error), file=sys.stderr)
        return 3
    if text:
        fields["additionalContext"] = inert(text)
        sys.stdout.buffer.write(host_output(payload.hook_event_name, **fields))
    return 0


def _read_payload() -> Payload:
    data = read_input()
    if len(data) > PAYLOAD_LIMIT:
        raise ValueError("it is over the limit of 64 MiB")
    return msgspec.convert(parse_json(data), Payload)
