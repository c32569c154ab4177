"""Shows the checks of a verification as they run."""

import shutil
import sys

from gzhooks.cli.console import note
from gzhooks.paragraphs import Toned
from gzhooks.runs.checks import CheckResult, CheckWatcher
from gzhooks.runs.log import duration
from gzhooks.text import one_line

_CLEAR_LINE = "\r\x1b[K"


class ShowProgress(CheckWatcher):
    def started(self, command: str) -> None:
        note(Toned(f"$ {one_line(command)}", "faint"))

    def running(self, seconds: float, last_line: str) -> None:
        _show_status(f"  {duration(seconds)}  {one_line(last_line)}")

    def ended(self, result: CheckResult | None) -> None:
        _show_status("")
        if result:
            took = duration(result.check.milliseconds / 1000)
            note(["  ", _verdict(result), Toned(f" after {took}", "faint")])


def _verdict(result: CheckResult) -> Toned:
    if result.timed_out:
        return Toned("timed out", "bad")
    return Toned("FAILED", "bad") if result.check.exit_code else Toned("ok", "good")


def _show_status(status: str) -> None:
    """On a terminal, write over the last status. Elsewhere, write nothing."""
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns - 1
        print(_CLEAR_LINE + status[:width], end="", file=sys.stderr, flush=True)
