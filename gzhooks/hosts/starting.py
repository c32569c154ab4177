"""The hook at a conversation's start: a payload in, and the briefing out."""

import os
from contextlib import suppress
from types import ModuleType

from gzhooks.hosts import HostFields
from gzhooks.hosts.briefing import briefing, text_or_trouble
from gzhooks.hosts.echoes import is_an_echo
from gzhooks.hosts.gate_process import run_advisory_hook
from gzhooks.project.locate import find_root
from gzhooks.watch.look import begin

# In UTF-16 units. From about 10,000 on, hosts cut the text or put it in a file.
_ROOM = 9_000


def main(host: str) -> None:
    run_advisory_hook("pipeline-resume", host, _start_output)


def _start_output(protocol: ModuleType, payload: HostFields) -> bytes:
    occasion = protocol.read_occasion(payload)
    root = find_root(os.path.realpath(occasion.folder))
    if root is None:
        return b""
    # If the watch cannot work here, it says so itself after the first command.
    with suppress(OSError):
        begin(root, occasion.session)
    text = text_or_trouble(lambda: briefing(root, _ROOM))
    if is_an_echo(occasion, payload, text):
        return b""
    # A host may have something of its own to prepare, and more fields to answer with.
    more = protocol.prepare(root) if hasattr(protocol, "prepare") else {}
    return bytes(protocol.context_output(occasion.event, text, **more))
