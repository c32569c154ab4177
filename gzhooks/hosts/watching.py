"""The watch as a hook: the payload of a tool that has run in, some context out.

Most commands only read. For those, this imports next to nothing.
"""

import os

from gzhooks.gate.readonly import changes_no_file
from gzhooks.hosts import HostFields
from gzhooks.hosts.gate_process import run_advisory_hook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType


def main(host: str) -> None:
    run_advisory_hook("pipeline-watch", host, watch_output)


def watch_output(protocol: "ModuleType", payload: HostFields) -> bytes:
    """Empty if there is nothing to report. Raises ValueError for what is no payload."""
    occasion = protocol.read_occasion(payload)
    if not occasion.is_after_tool:
        return b""
    if occasion.command is not None and changes_no_file(occasion.command):
        return b""

    from gzhooks.project.locate import find_root
    from gzhooks.text import inert
    from gzhooks.watch.look import look

    folder = occasion.folder
    # A conversation that has left its project's folder still belongs to it.
    root = find_root(os.path.realpath(folder))
    root = root or find_root(os.path.realpath(occasion.began_in))
    if root is None:
        return b""
    try:
        text = look(root, occasion.session, seconds=occasion.seconds, folder=folder)
    except OSError as error:
        text = f"gzhooks cannot tell what that changed: {error}"
    return bytes(protocol.context_output(occasion.event, inert(text))) if text else b""
