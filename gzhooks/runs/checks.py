"""The commands that verify a run: which they are, and how one is run."""

import hashlib
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct

from gzhooks.briefs.verification import Verification
from gzhooks.change.snapshots import snapshot_at
from gzhooks.pipeline.events import Check, Resumed, StageCompleted
from gzhooks.pipeline.history import History
from gzhooks.pipeline.scope import compile_scope
from gzhooks.processes import end_with_children
from gzhooks.project.layout import CONFIG
from gzhooks.runs.check_output import keep_output, tail
from gzhooks.runs.session import Session
from gzhooks.text import listed

# The exit codes that timeout(1) and the shell report.
_TIMED_OUT = 124
NOT_FOUND = 127

_GRACE_SECONDS = 2
_TICK_SECONDS = 0.2
_PLACEHOLDER = re.compile(r"(?<!\$)\{changed(?::([^{}]*))?\}")
# This keeps the arguments of one call far below any system's limit.
_MOST_FILES = 500


class Checks(NamedTuple):
    """The commands that a run must pass."""

    # In order: the config's, and then the brief's.
    every: tuple[str, ...]
    # Those that the committed config has, and the work tree's has dropped.
    kept: tuple[str, ...]
    # Those of another person's brief that the actor has never chosen to run.
    untrusted: tuple[str, ...]
    # The brief's lines that were taken for pasted output.
    lines_not_run: list[str]

    @property
    def trusted(self) -> tuple[str, ...]:
        """The commands that `gz done` runs."""
        return tuple(each for each in self.every if each not in self.untrusted)


class CheckResult(Struct, frozen=True):
    check: Check
    timed_out: bool
    # The last lines of the output, without colours.
    tail: str
    # Where the output is kept, unless the cache cannot be written.
    log: str | None


class CheckWatcher:
    """Is told how the checks are going. This one shows nothing; subclasses do."""

    def started(self, command: str) -> None:
        """A command is about to run."""

    def running(self, seconds: float, last_line: str) -> None:
        """It is still running. This is called a few times a second."""

    def ended(self, result: CheckResult | None) -> None:
        """It has ended. There is no result if we were interrupted."""


def checks_for(
    session: Session, head: str | None, of_brief: Verification, history: History
) -> Checks:
    """The run's checks. An uncommitted config can add one, but drop none."""
    project = session.project
    committed = snapshot_at(session.repository, head).project
    of_config = (*project.config.verify, *committed.config.verify)
    wanted = {*project.config.verify, *of_brief.commands}
    kept = [each for each in committed.config.verify if each not in wanted]
    untrusted = []
    if not _has_worked_on(history, session.actor.person):
        known = {*of_config, *_commands_run_by(history, session.actor.person)}
        untrusted = [each for each in of_brief.commands if each not in known]
    every = dict.fromkeys([*of_config, *of_brief.commands])
    return Checks(tuple(every), tuple(kept), tuple(untrusted), of_brief.not_run)


def describe_kept(commands: tuple[str, ...]) -> str:
    return f"Still run, as the change to {CONFIG} is not committed: {listed(commands)}"


def _has_worked_on(history: History, person: str) -> bool:
    """Whether this person, or nobody, began the OBPI's run, or they took it up.

    Reopening a run does not count, since `gz done` may do that by itself.
    """
    events = [entry.event for entry in history.path]
    if history.followed or not events:
        return True
    people = {events[0].actor.person}
    for event in events:
        match event:
            case Resumed(cause="session", evidence=None):
                people.add(event.actor.person)
    return person in people or "" in people


def _commands_run_by(history: History, person: str) -> Iterator[str]:
    for event in verifications(history):
        if event.actor.person == person:
            yield from (check.command for check in event.evidence.commands)


def verifications(history: History) -> Iterator[StageCompleted]:
    """The OBPI's verifications, passed or failed, newest first."""
    for entry in reversed(history.path):
        if isinstance(entry.event, StageCompleted) and entry.event.stage == "verify":
            yield entry.event


def takes_files(command: str) -> bool:
    """Whether a formatter's command has `{changed}`."""
    return bool(_PLACEHOLDER.search(command))


def with_files(command: str, changed: list[str]) -> Iterator[list[str]]:
    """Fill in `{changed}`: yield a script and its arguments for each batch of files.

    The files are the script's arguments, so that no name is ever read as shell.
    """
    found = _PLACEHOLDER.search(command)
    assert found
    wanted = compile_scope((found[1] or "").split())
    files = [f"./{path}" for path in changed if wanted.covers(path)]
    script = command.replace(found[0], '"$@"')
    for start in range(0, len(files), _MOST_FILES):
        yield [script, "prepare", *files[start : start + _MOST_FILES]]


def run_check(
    root: str, command: str, limit: float, watcher: CheckWatcher, argv: list[str]
) -> CheckResult:
    """Run the script and arguments in `argv`, and record them as `command`.

    After `limit` seconds, it and its children are ended.
    """
    watcher.started(command)
    result = None
    try:
        result = _run(root, command, argv, limit, watcher)
        return result
    finally:
        watcher.ended(result)


def _run(
    root: str, command: str, argv: list[str], limit: float, watcher: CheckWatcher
) -> CheckResult:
    started = time.monotonic()
    # With a file in place of a pipe, a child that lives on cannot keep us waiting.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            [*_shell(), "-c", *argv],
            cwd=root,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            while process.returncode is None:
                elapsed = time.monotonic() - started
                if elapsed >= limit:
                    break
                watcher.running(elapsed, tail(output).rpartition("\n")[2])
                with suppress(subprocess.TimeoutExpired):
                    process.wait(min(_TICK_SECONDS, limit - elapsed))
            timed_out = process.returncode is None
        finally:
            end_with_children(process, _GRACE_SECONDS)
        milliseconds = round((time.monotonic() - started) * 1000)
        exit_code = _TIMED_OUT if timed_out else process.wait()
        output.seek(0)
        sha256 = hashlib.file_digest(output, "sha256").hexdigest()
        check = Check(command, exit_code, milliseconds, sha256)
        log = keep_output(root, output, sha256)
        return CheckResult(check, timed_out, tail(output), log)


def _shell() -> list[str]:
    """bash if there is one, since without pipefail `pytest | tail` always passes."""
    bash = shutil.which("bash")
    return [bash, "-o", "pipefail"] if bash else ["sh"]
