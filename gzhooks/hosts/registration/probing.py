"""Runs a registered command as its host would, on a call whose answer is known."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import msgspec

from gzhooks import disk
from gzhooks.config.layout import CONFIG, Project
from gzhooks.git.run import git
from gzhooks.hosts import HostFields
from gzhooks.hosts.host import Finding
from gzhooks.text import one_line, quoted

PATIENCE_SECONDS = 30


class Probe(NamedTuple):
    # The doctor's check, and the hook, as a finding names them.
    check: str
    title: str
    command: str
    payload: HostFields
    # Whether this exit code and output are the right answer.
    is_right: Callable[[int, bytes], bool]
    environment: dict[str, str] | None = None
    patience: float = PATIENCE_SECONDS


def run_probe(project: Project, probe: Probe) -> Finding:
    started = time.perf_counter()
    try:
        done = subprocess.run(
            probe.command,
            shell=True,
            cwd=project.root,
            env=os.environ | (probe.environment or {}),
            input=msgspec.json.encode(probe.payload) + b"\n",
            capture_output=True,
            timeout=probe.patience,
        )
    except subprocess.TimeoutExpired:
        message = f"{probe.title} gave no answer in {probe.patience:g} s."
        fix = "Raise or remove the entry's `timeout`, and check that the disk answers."
        return Finding(probe.check, "fault", message, fix)
    milliseconds = (time.perf_counter() - started) * 1000
    if not probe.is_right(done.returncode, done.stdout):
        return _broken(project, probe, done)
    return Finding(
        probe.check, "ok", f"{probe.title} answers in {milliseconds:.0f} ms."
    )


def _broken(
    project: Project, probe: Probe, done: subprocess.CompletedProcess[bytes]
) -> Finding:
    output = (done.stderr or done.stdout).decode(errors="replace")
    last_line = output.strip().rpartition("\n")[2][:200]
    message = (
        f"{probe.title} does not work: "
        f"exit {done.returncode}, {one_line(last_line) or 'no output'}."
    )
    fix = (
        "Install gzhooks again, with its programs on PATH, "
        f"then run `{project.program.init()}`."
    )
    if " " in sys.executable:
        fix += " Use uv: under a path with a space, pip's copies of them cannot start."
    return Finding(probe.check, "fault", message, fix)


def refused_command(project: Project) -> HostFields:
    """A shell command takes the gate through its parser as well as its table."""
    return {"command": f"echo > {quoted(project.ledger_for('OBPI'))}"}


@contextmanager
def project_with_a_stray_change() -> Iterator[str]:
    """The watch speaks only of a change, and the doctor makes none in the project."""
    with tempfile.TemporaryDirectory() as scratch:
        git(scratch, "init", "-q")
        for name, content in ((CONFIG, b'guarded = ["stray"]\n'), ("stray", b"")):
            disk.replace(os.path.join(scratch, name), content, durable=False)
        yield scratch


def matches(matcher: str, subject: str) -> bool:
    """A matcher is a list of exact names, or else an unanchored expression."""
    if re.fullmatch(r"[\w|, -]+", matcher):
        return subject in [name.strip() for name in re.split("[|,]", matcher)]
    try:
        return matcher == "*" or re.search(matcher, subject) is not None
    except re.error:
        return False
