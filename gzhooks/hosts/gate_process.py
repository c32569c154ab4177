"""The gate's process, from its first byte of input to its exit. Every import here is paid on every edit."""

import gc
import os
import sys

from gzhooks.gate.screen import PAYLOAD_LIMIT, certainly_not_ours, parse


def gate() -> None:
    gc.disable()
    data = sys.stdin.buffer.read(PAYLOAD_LIMIT + 1)
    payload = parse(data)
    status = 0
    if not certainly_not_ours(payload):
        # msgspec loads this wherever it is installed, as beside gzkit. That is a quarter of the gate's time.
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        from gzhooks.hosts.claude.protocol import answer

        del sys.modules["typing_extensions"]
        status = answer(payload, len(data))
        sys.stdout.flush()
        sys.stderr.flush()
    # Tearing the interpreter down takes longer than judging the call.
    os._exit(status)
