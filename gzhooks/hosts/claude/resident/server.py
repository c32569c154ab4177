"""The server's life: it answers each line of its input, until its host is gone."""

import gc
import os
import select
import signal
import sys

import gzhooks
from gzhooks.hosts.claude.resident.messages import reply_to
from gzhooks.markers.stamps import stamp, unchanged

_INPUT = 0
_PIECE = 64 * 1024


def serve() -> None:
    # The host ends a server with SIGINT. There is nothing to save or to tidy up.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Installing any version writes this file anew.
    installed = {gzhooks.__file__: stamp(gzhooks.__file__)}
    # What the imports made is here to stay, so collections need not go through it.
    gc.freeze()

    unfinished_line = bytearray()
    while True:
        select.select([_INPUT], [], [])
        if not unfinished_line and not unchanged(installed):
            # Later imports would mix new code with old. The waiting message is still
            # in the pipe, where the new program finds it.
            os.execv(sys.executable, sys.orig_argv)
        data = os.read(_INPUT, _PIECE)
        if not data:
            return
        unfinished_line += data
        if b"\n" not in data:
            continue
        *lines, unfinished_line = unfinished_line.split(b"\n")
        for line in lines:
            _send(reply_to(bytes(line)))


def _send(reply: bytes) -> None:
    try:
        sys.stdout.buffer.write(reply)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        # The host is gone. An orderly exit would only try to flush again.
        os._exit(0)
