"""Ends the programs that we start, together with whatever they started."""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress


def end_with_children(process: subprocess.Popen[bytes], grace: float = 0) -> None:
    """End a process that was started with `start_new_session`, and wait for it.

    With a `grace` in seconds it gets SIGTERM first, so that a test runner can stop
    what it started in groups of its own.
    """
    with suppress(ProcessLookupError, PermissionError):
        if grace:
            os.killpg(process.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(grace)
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def interrupted_by(*names: str) -> Iterator[None]:
    """Treat these signals as Ctrl-C.

    A child in a session of its own does not get our signals. It ends only if we live
    long enough to end it.
    """
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    handlers = {}
    for number in numbers:
        handlers[number] = signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
