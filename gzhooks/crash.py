"""Reports a bug of ours: one line for the user, and the traceback in a log."""

import os
import sys
import time
import traceback

import platformdirs

from gzhooks import __version__
from gzhooks.text import one_line


def report(error: BaseException) -> str:
    """Log the traceback, and return the line to show.

    The environment and the arguments are left out, since they may hold secrets.
    """
    cause = f"{type(error).__name__}: {one_line(str(error))[:200]}"
    summary = f"gzhooks hit a bug ({cause})."
    heading = f"{time.strftime('%F %T%z')} gzhooks {__version__}, Python {sys.version}"
    try:
        folder = platformdirs.user_log_dir("gzhooks", ensure_exists=True)
        path = os.path.join(folder, "errors.log")
        with open(path, "a", encoding="utf-8", errors="backslashreplace") as log:
            print(heading, file=log)
            traceback.print_exception(error, file=log)
    except OSError:
        return summary
    return f"{summary} Please report it with {path}"
