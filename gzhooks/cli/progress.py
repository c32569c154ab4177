"""Runs verification for a command, and shows it as it goes."""

import re
import shutil
import signal
import sys

from gzhooks.cli.console import note
from gzhooks.cli.tables import duration
from gzhooks.config.layout import CONFIG, Project
from gzhooks.errors import GzError, then_run
from gzhooks.runs.checks import Finished, run_check
from gzhooks.runs.record import Recorded
from gzhooks.runs.verify import verify
from gzhooks.text import one_line

_CLEAR_LINE = "\r\x1b[K"
_NOT_FOUND = 127  # As the shell reports it.


def verify_aloud(
    project: Project, obpi_id: str, again: str, limit: float | None = None
) -> Recorded:
    """Raises if verification fails, with the end of the output and `again` as the command to type."""
    limit = limit or project.config.verify_timeout
    results: list[Finished] = []

    def runner(command: str) -> Finished:
        note(f"$ {one_line(command)}")
        try:
            results.append(result := run_check(project.root, command, limit, _tick))
        finally:
            _show("")
        verdict = (
            "timed out"
            if result.timed_out
            else "FAILED"
            if result.check.exit_code
            else "ok"
        )
        note(f"  {verdict} after {duration(result.check.milliseconds / 1000)}")
        return result

    # The commands are in sessions of their own, so they end only if we get to end them.
    endings = [
        getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)
    ]
    before = {
        number: signal.signal(number, signal.default_int_handler) for number in endings
    }
    try:
        outcome = verify(project, obpi_id, runner, note)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if (run := outcome.obpi.active) and run.stage == "verify":
        raise _failure(
            obpi_id, run.blockers[-1].reason, results[-1] if results else None, again
        )
    return outcome


def _failure(obpi_id: str, reason: str, last: Finished | None, again: str) -> GzError:
    lines = [f"{obpi_id} failed verification: {one_line(reason)}"]
    advice = "Files in scope stay open. Fix the fault, then run:"
    if last and last.check.exit_code and last.tail:
        lines += (f"  | {_uncoloured(line)}" for line in last.tail.splitlines())
        lines += [f"The whole output is in {last.log}"] if last.log else []
    if last and last.timed_out:
        advice = "If it needs longer, raise verify_timeout in the config. Then run:"
    elif last and last.check.exit_code == _NOT_FOUND:
        advice = f"A program was not found. Put it on PATH, or correct {CONFIG} or the brief. Then run:"
    return GzError("VERIFICATION_FAILED", "\n".join(lines), then_run(advice, again))


def _tick(seconds: float, last_line: str) -> None:
    _show(f"  {duration(seconds)}  {one_line(_uncoloured(last_line))}")


def _show(status: str) -> None:
    if sys.stderr.isatty():
        print(
            _CLEAR_LINE + status[: shutil.get_terminal_size().columns - 1],
            end="",
            file=sys.stderr,
            flush=True,
        )


def _uncoloured(line: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*m", "", line)
