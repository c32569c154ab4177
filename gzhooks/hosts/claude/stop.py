"""The hook on Stop: a payload in, and a word for the person or the model out."""

import os

from gzhooks import shortcuts
from gzhooks.config.locate import find_root
from gzhooks.hosts.claude.protocol import TITLE, host_output, text_field
from gzhooks.hosts.gate_process import run_advisory_hook


def main() -> None:
    run_advisory_hook("pipeline-stop", TITLE, _stop_output)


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
