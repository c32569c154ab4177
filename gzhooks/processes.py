"""Signals and the terminal, for the programs that we start."""

import os
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

# Ctrl-C, `kill`, and a terminal that is closed.
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def end_with_children(process: subprocess.Popen[bytes], grace: float = 0) -> None:
    """End a process that was started with `start_new_session`, and wait for it.

    With a `grace` in seconds it gets SIGTERM first, so that a test runner can stop
    what it started in groups of its own.
    """
    # The group may be gone. macOS refuses a signal to one that has only zombies.
    with suppress(ProcessLookupError, PermissionError):
        if grace:
            os.killpg(process.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(grace)
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def interrupted_by(*numbers: int) -> Iterator[None]:
    """Treat these signals as Ctrl-C, so that we live long enough to clean up.

    A child in a session of its own does not get our signals, so we must end it.
    """
    with handled_by(signal.default_int_handler, *numbers):
        yield


@contextmanager
def handled_by(
    handler: Callable[[int, FrameType | None], object], *numbers: int
) -> Iterator[None]:
    """Handle these signals, but for any that we were told to ignore, as by `nohup`."""
    earlier = {}
    for number in numbers:
        if signal.getsignal(number) != signal.SIG_IGN:
            earlier[number] = signal.signal(number, handler)
    try:
        yield
    finally:
        for number, previous in earlier.items():
            signal.signal(number, previous)


def terminal_input() -> int:
    """The input for a program that may ask a question: our terminal, if we have one.

    ssh-keygen asks for a passphrase at a terminal only if that is its input. Ours may
    be a pipe, as in `echo y | gz done`.
    """
    return next(filter(os.isatty, (0, 2, 1)), subprocess.DEVNULL)
