"""The hook after a tool, which tells the model of changes that no run covers.

Most commands only read. For those, this imports next to nothing.
"""

import os

from gzhooks.gate.readonly import changes_no_file
from gzhooks.hosts import HostFields
from gzhooks.hosts.gate_process import run_advisory_hook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gzhooks.hosts import Host


def main(default_host: str) -> None:
    run_advisory_hook("pipeline-watch", default_host, watch_output)


def watch_output(host: "Host", payload: HostFields) -> bytes:
    """The watch's report, or nothing. Raises ValueError for what is no payload."""
    event = host.read_event(payload)
    if not event.is_after_tool:
        return b""
    if event.command is not None and changes_no_file(event.command):
        return b""

    from gzhooks.project.locate import find_root
    from gzhooks.text import inert
    from gzhooks.watch.scan import scan

    folder = event.folder
    # A conversation that has left its project's folder still belongs to it.
    root = find_root(os.path.realpath(folder))
    root = root or find_root(os.path.realpath(event.began_in))
    if root is None:
        return b""
    try:
        text = scan(root, event.session, seconds=event.seconds, folder=folder)
    except OSError as error:
        text = f"gzhooks cannot tell what that changed: {error}"
    return host.context_output(event.name, inert(text)) if text else b""
