"""Registers our hooks with an agent, removes them, and checks that they work.

An `AgentRegistration` says all that differs between agents, and each has a module that
defines its own. The functions here work from that value alone.

One agent is the default, which every project gets. A project opts into any other with
`gz init --host NAME`. Those hooks go in a file that is committed. Once they are there,
every `gz init` keeps them up to date, and `gz doctor` tries them.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from gzhooks import disk
from gzhooks.disk import read_file
from gzhooks.errors import GzError
from gzhooks.git.masks import Masks
from gzhooks.git.run import git
from gzhooks.hints import NextCommand
from gzhooks.hosts import HostFields
from gzhooks.hosts.scripts import SIGNATURE
from gzhooks.install import Finding, InitOptions, PlannedFiles, SetupReport
from gzhooks.install.hooks_file import (
    GATE_SCRIPT,
    AgentHook,
    HooksFormat,
    RegisteredEntry,
    Settings,
)
from gzhooks.install.json_text import without_comments
from gzhooks.install.own_files import has_other_projects, would_be_ignored
from gzhooks.project import checkout_top
from gzhooks.project.layout import CONFIG, Project
from gzhooks.text import file_text, listed, one_line, output_text, quoted

PATIENCE_SECONDS = 30
_TIMEOUT_FIX = "Raise or remove the entry's `timeout`, and check that the disk answers."

# The files from which an agent loads hooks, weakest first, each with its settings.
SettingsFiles = dict[str, Settings]
_SettingsCheck = Callable[[Project, SettingsFiles], Iterable[Finding]]
_PlanExtras = Callable[[PlannedFiles, InitOptions], SetupReport]
_UsersFile = TypeVar("_UsersFile")


class FoundEntry(NamedTuple):
    """One of our entries, as the doctor found it."""

    project: Project
    hook: AgentHook
    ours: RegisteredEntry
    file: str

    def matcher_flaw(self, subjects: tuple[str, ...]) -> str | None:
        """Which of these names its matcher misses, in words."""
        missed = [name for name in subjects if not _matches(self.ours.matcher, name)]
        return f"has a matcher that misses {listed(missed)}" if missed else None


class AgentRegistration(Struct, frozen=True, kw_only=True):
    """How our hooks are registered with one agent."""

    # How `--host` names it.
    name: str
    # The file that is committed, and whether the agent reads it only at the top of the
    # repository.
    file: str
    is_at_top: bool = False
    format: HooksFormat
    hooks: tuple[AgentHook, ...]
    # The default agent chooses among several files, so its extras register the hooks.
    is_default: bool = False
    # What a person must do before the agent runs the hooks, and the check of that.
    trust_step: str = ""
    check_trust: _SettingsCheck = lambda project, files: ()

    # Extras for `gz init` and `gz uninstall`. `prepare` runs after files are written.
    plan_extras: _PlanExtras = lambda files, options: SetupReport()
    remove_extras: Callable[[PlannedFiles], None] = lambda files: None
    prepare: Callable[[Project], None] = lambda project: None

    # Extras for `gz doctor`, in the order of their use. Only the default agent has
    # `settings_files`, since any other has just `file`.
    settings_files: Callable[[Project], SettingsFiles] = lambda project: {}
    check_unregistered: Callable[[Project], Iterable[Finding]] = lambda project: ()
    check_settings: _SettingsCheck = lambda project, files: ()
    # A finding from this replaces the common checks of the entry.
    check_entry: Callable[[FoundEntry], Finding | None] = lambda found: None
    hook_environment: Callable[[Project], dict[str, str]] = lambda project: {}
    check_extras: _SettingsCheck = lambda project, files: ()

    @property
    def label(self) -> str:
        """How the doctor labels a finding on an entry."""
        return "hooks" if self.is_default else self.name

    def file_in(self, root: str) -> str:
        """The committed file, from the project's root."""
        folder = way_to_top(root) if self.is_at_top else "."
        return os.path.normpath(os.path.join(folder, self.file))

    def opt_in(self, project: Project) -> NextCommand:
        return project.program.init("--host", self.name)


def plan_registration(
    agent: AgentRegistration, files: PlannedFiles, options: InitOptions
) -> SetupReport:
    """Plan the files that register our hooks, keeping all else that they hold."""
    file, asked = agent.file_in(files.root), agent.name in options.host
    lines = []
    if not agent.is_default and (asked or _has_ours(files.read(file))):
        agent.format.plan_change(files, file, partial(_register, agent), asked=asked)
        lines.append(f"{agent.format.title} hooks: {file}. {agent.trust_step}")
    report = SetupReport(lines) + agent.plan_extras(files, options)
    warnings = [
        f"WARNING: {found.message} To commit it, first run: {found.fix}"
        for found in _check_shared(agent, files.root, files.read(file))
    ]
    return report + SetupReport(warnings)


def _check_shared(
    agent: AgentRegistration, root: str, data: bytes | None
) -> Iterator[Finding]:
    """Warn if git ignores the file to commit, and its content `data` has our hooks."""
    file = agent.file_in(root)
    if _has_ours(data) and would_be_ignored(root, file):
        message = f"git ignores {file}, so teammates do not get its hooks."
        path = os.path.relpath(os.path.join(root, file))
        share = NextCommand("git", "add", "--force", path)
        yield Finding(agent.label, "warning", message, share)


def _register(agent: AgentRegistration, settings: Settings) -> None:
    for name, value in msgspec.json.decode(agent.format.blank).items():
        settings.setdefault(name, value)
    for hook in agent.hooks:
        for ours in agent.format.ensure(hook, settings):
            agent.format.set_shared_command(hook, ours.entry, f"--host={agent.name}")


def plan_unregistration(agent: AgentRegistration, files: PlannedFiles) -> None:
    """Plan the same files without our hooks."""
    file = agent.file_in(files.root)
    # A file at the top serves each project of the repository.
    top = checkout_top(files.root) if agent.is_at_top else None
    is_needed = top is not None and has_other_projects(top, files.root)
    if not agent.is_default and not is_needed and _has_ours(files.read(file)):
        agent.format.plan_change(files, file, agent.format.unregister)
        # A file that held only our hooks goes, in every clone.
        if "".join(file_text(files.read(file) or b"").split()) == agent.format.blank:
            files.write(file, None)
    agent.remove_extras(files)


def _has_ours(data: bytes | None) -> bool:
    """Whether a file has a command of ours. It is not parsed, so it may be broken."""
    return f'{SIGNATURE}"'.encode() in (data or b"")


def check_registration(agent: AgentRegistration, project: Project) -> Iterator[Finding]:
    """Check that each hook is registered and works, and that the agent will run it."""
    file = agent.file_in(project.root)
    data = read_unless_masked(project.root, file)
    if agent.is_default:
        files = agent.settings_files(project)
    elif _has_ours(data):
        files = {file: agent.format.parse(file, data)}
    else:
        yield from agent.check_unregistered(project)
        return
    yield from agent.check_settings(project, files)
    for hook in agent.hooks:
        yield from _check_hook(agent, project, hook, files)
    yield from _check_shared(agent, project.root, data)
    yield from agent.check_trust(project, files)
    yield from agent.check_extras(project, files)


def _check_hook(
    agent: AgentRegistration, project: Project, hook: AgentHook, files: SettingsFiles
) -> Iterator[Finding]:
    if not agent.is_default:
        update = agent.opt_in(project)
    elif agent.format.registered(files[agent.file]):
        # A committed set-up is brought up to date only on request.
        update = project.program.init("--upgrade")
    else:
        update = project.program.init()
    entries = [
        FoundEntry(project, hook, ours, file)
        for file, settings in files.items()
        for ours in agent.format.entries_for(hook, settings)
    ]
    if not entries:
        message = f"{hook.script} is not registered for {hook.event}."
        yield Finding(agent.label, "fault", message, update)
    for found in entries:
        finding = agent.check_entry(found) or _check_entry(agent, found, update)
        yield finding
        flaw = found.matcher_flaw(hook.lesser_subjects)
        if flaw and finding.status == "ok":
            by_hand = f"Add it to the matcher in {found.file}."
            fix = update if found.ours.is_alone else by_hand
            yield Finding(agent.label, "warning", f"{hook.title} {flaw}.", fix)


def _matches(matcher: str, subject: str) -> bool:
    """Whether a matcher takes this name. It is a list of names, or else a regex."""
    if re.fullmatch(r"[\w|, -]+", matcher):
        return subject in [name.strip() for name in re.split("[|,]", matcher)]
    try:
        return matcher == "*" or re.search(matcher, subject) is not None
    except re.error:
        return False


def _check_entry(
    agent: AgentRegistration, found: FoundEntry, update: NextCommand
) -> Finding:
    """Check an entry's matcher, then run its command as the agent would."""
    project, entry = found.project, found.ours.entry
    label, title = agent.label, found.hook.title
    flaw = found.matcher_flaw(found.hook.subjects)
    if flaw:
        by_hand = f"Add that to the matcher in {agent.file}."
        fix = str(update) if found.ours.is_alone else by_hand
        return Finding(label, "fault", f"{title} {flaw}.", fix)

    patience = min(agent.format.timeout_of(entry), PATIENCE_SECONDS)
    with sample_payload(project, found.hook) as payload:
        started = time.perf_counter()
        try:
            done = subprocess.run(
                entry[agent.format.command_key],
                shell=True,
                cwd=project.root,
                env=os.environ | agent.hook_environment(project),
                input=msgspec.json.encode(payload) + b"\n",
                capture_output=True,
                timeout=patience,
            )
        except subprocess.TimeoutExpired:
            message = f"{title} gave no answer in {patience:g} s."
            return Finding(label, "fault", message, _TIMEOUT_FIX)
        milliseconds = (time.perf_counter() - started) * 1000
    if _is_right(found, done.returncode, done.stdout):
        return Finding(label, "ok", f"{title} answers in {milliseconds:.0f} ms.")

    output = output_text(done.stderr or done.stdout)
    last_line = one_line(output.strip().rpartition("\n")[2][:200]) or "no output"
    message = f"{title} does not work: exit {done.returncode}, {last_line}."
    fix = (
        "Install gzhooks again, with its programs on PATH, "
        f"then run `{project.program.init()}`."
    )
    if " " in sys.executable:
        fix += " Use uv: under a path with a space, pip's copies of them cannot start."
    return Finding(label, "fault", message, fix)


def must_speak(project: Project, hook: AgentHook) -> bool:
    """Whether the hook should have an answer to its sample."""
    return hook.script != GATE_SCRIPT or project.config.gate != "off"


def _is_right(found: FoundEntry, exit_code: int, output: bytes) -> bool:
    """Whether this is what the hook should answer to its sample."""
    if not must_speak(found.project, found.hook):
        return exit_code == 0
    if exit_code != found.hook.exit_code:
        return False
    # An agent ignores an answer that a stray line comes before.
    if found.hook.answer:
        return output.startswith(found.hook.answer)
    # Where gzhooks is not on PATH, a committed entry has only a message for the person.
    return output.startswith(b"{") and b'"systemMessage"' not in output


@contextmanager
def sample_payload(project: Project, hook: AgentHook) -> Iterator[HostFields]:
    """A payload that makes the hook answer, in a scratch project if it needs one."""
    payload = {"hook_event_name": hook.event, "cwd": project.root, **hook.sample}
    if hook.script == GATE_SCRIPT:
        # A shell command takes the gate through its parser as well as its table.
        command = f"echo > {quoted(project.ledger_for('OBPI'))}"
        payload["tool_input"] = {"command": command}
    if hook.sample_config is None:
        yield payload
        return
    with tempfile.TemporaryDirectory() as scratch:
        git(scratch, "init", "-q")
        for name, content in ((CONFIG, hook.sample_config), ("stray", b"")):
            disk.replace(os.path.join(scratch, name), content, durable=False)
        yield payload | {"cwd": scratch}


def way_to_top(root: str) -> str:
    """The path from a project's root to the top of its repository."""
    return os.path.relpath(checkout_top(root) or root, root)


def read_unless_masked(root: str, name: str) -> bytes | None:
    """A file's bytes. One that an agent's sandbox hides from us counts as absent."""
    return None if Masks(root).over(name) else read_file(root, name)


def read_users_file(path: str, shape: type[_UsersFile]) -> _UsersFile:
    """Read an agent's JSON, which may have comments. An absent file is empty."""
    with reading(path):
        text = file_text(read_file("", path) or b"")
        return msgspec.json.decode(without_comments(text).strip() or "{}", type=shape)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Names the file in any error of its syntax or its shape."""
    try:
        yield
    except ValueError as error:
        message = f"Cannot read {name}: {error}."
        raise GzError("BAD_SETTINGS", message, "Correct it.") from None
