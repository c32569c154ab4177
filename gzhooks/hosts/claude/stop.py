"""The hook on Stop: a payload in, and a word for the person or the model out."""

import os

from gzhooks import shortcuts
from gzhooks.hosts import HostFields, json_line, text_field
from gzhooks.hosts.claude import protocol
from gzhooks.hosts.gate_process import run_advisory_hook
from gzhooks.project.locate import find_root


def main() -> None:
    run_advisory_hook("pipeline-stop", "claude", _stop_output)


def _stop_output(sender: object, payload: HostFields) -> bytes:
    # Another host would show none of this, and the person would never be told.
    if sender is not protocol:
        return b""
    occasion = protocol.read_occasion(payload)
    root = find_root(os.path.realpath(occasion.folder))
    if root is None or occasion.event != "Stop":
        return b""

    shortcuts.import_msgspec()
    from gzhooks.hosts.stopping import Turn, TurnEnd
    from gzhooks.text import inert

    turn = Turn(
        session=occasion.session,
        prompt=text_field(payload, "prompt_id"),
        can_edit=payload.get("permission_mode") != "plan",
        has_background_work=bool(payload.get("background_tasks")),
    )
    parting = TurnEnd(root, turn).parting()
    if parting.for_model:
        # This holds the agent as a block would, but is not shown as an error.
        return protocol.context_output("Stop", inert(parting.for_model))
    if parting.for_person:
        return json_line({"systemMessage": inert(parting.for_person)})
    return b""
