"""The hook on Stop: a payload in, and a word for the person or the model out."""

import gc
import os
import sys

from gzhooks import shortcuts
from gzhooks.config.locate import find_root
from gzhooks.hosts.claude.protocol import TITLE, host_output, text_field
from gzhooks.hosts.gate_process import read_input, reject_input


def main() -> None:
    # The process is too short for its garbage to matter.
    gc.disable()
    shortcuts.exit_at_once(_answer(read_input()))


def _answer(data: bytes) -> int:
    try:
        output = _stop_output(shortcuts.parse_json(data))
    except ValueError as error:
        return reject_input("pipeline-stop", TITLE, error)
    except Exception as error:
        from gzhooks import crash

        print(crash.report(error), file=sys.stderr)
        return 3
    sys.stdout.buffer.write(output)
    return 0


def _stop_output(payload: object) -> bytes:
    if not isinstance(payload, dict):
        raise ValueError("it is not an object")
    folder = text_field(payload, "cwd")
    if not folder:
        raise ValueError("it has no cwd")
    root = find_root(os.path.realpath(folder))
    if root is None or text_field(payload, "hook_event_name") != "Stop":
        return b""

    shortcuts.import_msgspec()
    import msgspec

    from gzhooks.hosts.stopping import Turn, TurnEnd
    from gzhooks.text import inert

    turn = Turn(
        session=text_field(payload, "session_id"),
        prompt=text_field(payload, "prompt_id"),
        can_edit=payload.get("permission_mode") != "plan",
        has_background_work=bool(payload.get("background_tasks")),
    )
    parting = TurnEnd(root, turn).parting()
    if parting.for_model:
        # This holds the agent as a block would, but is not shown as an error.
        return host_output("Stop", additionalContext=inert(parting.for_model))
    if parting.for_person:
        return msgspec.json.encode({"systemMessage": inert(parting.for_person)}) + b"\n"
    return b""
