"""MERGED: write this module's docstring."""

import os
import re
import subprocess
import sys
import tempfile
import time
from abc import abstractmethod
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

import msgspec

from gzhooks import disk
from gzhooks.disk import read_file
from gzhooks.errors import GzError
from gzhooks.git.run import git, try_git
from gzhooks.hosts import HostFields
from gzhooks.hosts.scripts import SIGNATURE
from gzhooks.install.hooks_file import (
    GATE_SCRIPT,
    RESUME_SCRIPT,
    AgentHook,
    HooksFormat,
    RegisteredEntry,
    Settings,
    shared_command,
)
from gzhooks.install.json_comments import without_comments
from gzhooks.install.planned_files import PlannedFiles
from gzhooks.install.setup import DoctorCheck, Finding, Host, SetupReport
from gzhooks.project.layout import CONFIG, Project
from gzhooks.text import listed, one_line, quoted

# MERGED hosts.registration.users:
# Reads what a host keeps for its user, such as the folders that it trusts.


_UsersFile = TypeVar("_UsersFile")


def read_users_file(path: str, shape: type[_UsersFile]) -> _UsersFile:
    """A JSON object that may have comments. An absent file is an empty one."""
    with reading(path):
        text = (read_file("", path) or b"").decode("utf-8-sig")
        return msgspec.json.decode(without_comments(text).strip() or "{}", type=shape)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Names the file in any error of its syntax or its shape."""
    try:
        yield
    except ValueError as error:
        message = f"Cannot read {name}: {error}."
        raise GzError("BAD_SETTINGS", message, "Correct it.") from None


def is_within(root: str, folder: str) -> bool:
    """`root` is a real path, and `folder` is as the host recorded it."""
    real = os.path.realpath(folder)
    return os.path.commonpath([root, real]) == real


# MERGED hosts.registration.probing:
# Runs a registered command as its host would, on a call whose answer is known.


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


# MERGED hosts.registration.optional:
# A host that a project opts into, with `gz init --host NAME`.
#
# Its hooks go in a project file that is committed. Once they are there, every `gz init`
# keeps them up to date, and `gz doctor` tries them.


class OptionalHost(Host):
    name: str
    title: str
    file: str
    format: HooksFormat
    hooks: tuple[AgentHook, ...]
    shell_tool: str
    # What a person must do in the host before it runs the hooks.
    trust_step: str

    @abstractmethod
    def check_host(self, project: Project, settings: Settings) -> Iterable[Finding]:
        """The reasons why the host itself would pass over the registered hooks."""

    def check_unregistered(self, project: Project) -> Iterable[Finding]:
        """What there is to say in a project that has not opted in."""
        return ()

    def file_in(self, root: str) -> str:
        """The file from which the host loads this project's hooks, from its root."""
        return self.file

    def plan_install(self, files: PlannedFiles, options: Namespace) -> SetupReport:
        file, asked = self.file_in(files.root), self.name in options.host
        if not (asked or self.has_ours(files.read(file))):
            return SetupReport()
        self.format.plan_change(files, file, self.register, asked=asked)
        lines = [f"{self.title} hooks: {file}. {self.trust_step}"]
        if try_git(files.root, "check-ignore", file) is not None:
            lines.append(f"WARNING: git ignores {file}, so teammates will not get it.")
        return SetupReport(lines)

    def register(self, settings: Settings) -> None:
        key = self.format.command_key
        for hook in self.hooks:
            for ours in self.format.ensure(hook, settings):
                present = str(ours.entry.get(key, ""))
                argument = f"--host={self.name}"
                ours.entry[key] = shared_command(hook, argument, present=present)

    def plan_removal(self, files: PlannedFiles) -> None:
        file = self.file_in(files.root)
        if not self.has_ours(files.read(file)):
            return
        self.format.plan_change(files, file, self.format.unregister)
        # A file that held only our hooks goes, in every clone.
        text = (files.read(file) or b"").decode("utf-8-sig")
        if self.is_blank("".join(text.split())):
            files.write(file, None)

    def is_blank(self, text_without_spaces: str) -> bool:
        return text_without_spaces == "{}"

    def has_ours(self, data: bytes | None) -> bool:
        """A file that has nothing of ours is never parsed, so it may be broken."""
        return f'{SIGNATURE}"'.encode() in (data or b"")

    def checks(self) -> list[DoctorCheck]:
        return [(self.name, self._check)]

    def _check(self, project: Project) -> Iterator[Finding]:
        file = self.file_in(project.root)
        data = read_file(project.root, file)
        if not self.has_ours(data):
            yield from self.check_unregistered(project)
            return
        settings = self.format.parse(file, data)
        yield from self.check_entries(project, settings)
        yield from self.check_host(project, settings)

    def check_entries(self, project: Project, settings: Settings) -> Iterator[Finding]:
        for hook in self.hooks:
            entries = self.format.entries_for(hook, settings)
            if not entries:
                message = f"{hook.script} is not registered for {hook.event}."
                yield Finding(self.name, "fault", message, self.opting_in(project))
            for ours in entries:
                yield self._check_entry(project, hook, ours)

    def opting_in(self, project: Project) -> str:
        return str(project.program.init("--host", self.name))

    def _check_entry(
        self, project: Project, hook: AgentHook, ours: RegisteredEntry
    ) -> Finding:
        missed = [name for name in hook.subjects if not matches(ours.matcher, name)]
        if missed:
            message = f"{hook.title} has a matcher that misses {listed(missed)}."
            fix = f"Add that to the matcher in {self.file}."
            fix = self.opting_in(project) if ours.is_alone else fix
            return Finding(self.name, "fault", message, fix)

        must_speak = hook.script != GATE_SCRIPT or project.config.gate != "off"

        def is_right(code: int, output: bytes) -> bool:
            # Where gzhooks is not on PATH, the entry has only a word for the person.
            has_spoken = output.startswith(b"{") and b'"systemMessage"' not in output
            return code == 0 and (has_spoken or not must_speak)

        command = ours.entry[self.format.command_key]
        with self._payload(project, hook) as payload:
            probe = Probe(self.name, hook.title, command, payload, is_right)
            return run_probe(project, probe)

    @contextmanager
    def _payload(self, project: Project, hook: AgentHook) -> Iterator[HostFields]:
        common: HostFields = {"hook_event_name": hook.event, "cwd": project.root}
        if hook.script == RESUME_SCRIPT:
            yield common
        elif hook.script == GATE_SCRIPT:
            call = refused_command(project)
            yield common | {"tool_name": self.shell_tool, "tool_input": call}
        else:
            with project_with_a_stray_change() as scratch:
                yield common | {"tool_name": self.shell_tool, "cwd": scratch}
