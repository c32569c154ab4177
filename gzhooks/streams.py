"""Makes the standard streams safe to use, however the process was started."""

import os
import sys
from io import TextIOWrapper


def prepare_streams() -> None:
    """Open each closed stream on the null device, and let no character be an error.

    Python sets a closed stream to None, and `print` takes that to mean stdout. Worse,
    the next file that we open would get its descriptor, and a child would write to it.
    """
    # In this order, each gets its own descriptor back: the lowest that is free.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        stream = getattr(sys, name)
        if stream is None:
            stream = open(os.devnull, mode, encoding="utf-8")  # noqa: SIM115
            os.set_inheritable(stream.fileno(), True)
            setattr(sys, name, stream)
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def drop_unwritten_output() -> None:
    """After a failed write, keep Python from trying again at exit and complaining."""
    for name in ("stdout", "stderr"):
        try:
            getattr(sys, name).flush()
        except OSError:
            setattr(sys, name, None)
