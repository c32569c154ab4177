"""MERGED: write this module's docstring."""

import os
import tempfile
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field

from gzhooks import disk
from gzhooks.disk import read_file
from gzhooks.errors import GzError
from gzhooks.git.worktrees import main_checkout
from gzhooks.hints import Hint, Program
from gzhooks.hosts import HostFields
from gzhooks.hosts.claude import skill
from gzhooks.hosts.claude.agent import (
    APPROVAL,
    LOCAL_SETTINGS,
    SHARED_SETTINGS,
    SKILL_NAME,
)
from gzhooks.hosts.claude.protocol import AFTER_TOOL, TITLE
from gzhooks.hosts.scripts import hook_command
from gzhooks.install import claude_plugin
from gzhooks.install.agent_setup import (
    PATIENCE_SECONDS,
    Probe,
    matches,
    project_with_a_stray_change,
    refused_command,
    run_probe,
)
from gzhooks.install.claude_plugin import probe_server
from gzhooks.install.first_config import is_shared
from gzhooks.install.hooks_file import (
    GATE_SCRIPT,
    RESUME_SCRIPT,
    WATCH_SCRIPT,
    AgentHook,
    HooksFormat,
    RegisteredEntry,
    Settings,
    shared_command,
)
from gzhooks.install.planned_files import PlannedFiles
from gzhooks.install.setup import DoctorCheck, Finding, Host, SetupReport, TrialWrite
from gzhooks.project.layout import CONFIG, Project, program_in
from gzhooks.text import listed

# MERGED hosts.claude.schema:
# The parts of the settings where one wrong value makes the host drop all hooks.


class _HookEntry(Struct, tag_field="type", kw_only=True, rename="camel"):
    timeout: Annotated[float, Meta(gt=0)] = 600
    condition: str = field(default="", name="if")
    status_message: str = ""
    once: bool = False
    on_failure: Literal["block", "continue"] = "continue"


class CommandEntry(_HookEntry, tag="command"):
    command: str
    args: list[str] = []
    shell: Literal["bash", "powershell"] = "bash"
    background: bool = field(default=False, name="async")


class _HttpEntry(_HookEntry, tag="http"):
    url: str


class _PromptEntry(_HookEntry, tag="prompt"):
    prompt: str


class _AgentEntry(_HookEntry, tag="agent"):
    prompt: str


class McpEntry(_HookEntry, tag="mcp_tool"):
    server: str
    tool: str


class _Group(Struct):
    hooks: list[CommandEntry | _HttpEntry | _PromptEntry | _AgentEntry | McpEntry]
    matcher: str = ""


class _Events(Struct, rename="pascal"):
    """A bad entry under any other event harms only itself."""

    pre_tool_use: list[_Group] = []
    permission_request: list[_Group] = []


class HostSettings(Struct, rename="camel"):
    hooks: _Events = field(default_factory=_Events)
    disable_all_hooks: bool = False
    permissions: dict[str, object] = {}
    env: dict[str, object] = {}
    model: str = ""


# MERGED hosts.claude.settings:
# Which hooks we register in Claude Code's settings, and what each entry runs.


# gzkit deletes a second group with a matcher that it uses, so none of these matchers is
# spelled as one of its own.
GATE = AgentHook(
    GATE_SCRIPT,
    "PreToolUse",
    "Edit|Write|MultiEdit|NotebookEdit|Bash|PowerShell",
    ("Write", "Edit", "NotebookEdit", "Bash"),
)
_SOURCES = ("startup", "resume", "clear", "compact", "fork")
RESUME = AgentHook(RESUME_SCRIPT, "SessionStart", "|".join(_SOURCES), _SOURCES)
ROUTER = AgentHook(
    "pipeline-router.py", "PostToolUse", "^ExitPlanMode$", ("ExitPlanMode",)
)
WATCHES = tuple(
    AgentHook(WATCH_SCRIPT, event, "^(Bash|PowerShell|mcp__.*)$", ("Bash",))
    for event in AFTER_TOOL
)
APPROVE = AgentHook(
    "pipeline-approve.py",
    "UserPromptExpansion",
    SKILL_NAME,
    (SKILL_NAME,),
    # It may run the checks. Should it fail, the prompt must not go on to the model.
    (("timeout", 3600), ("onFailure", "block"), ("statusMessage", "Checking the work")),
)
STOP = AgentHook("pipeline-stop.py", "Stop")
HOOKS = (GATE, RESUME, ROUTER, *WATCHES, APPROVE, STOP)


class _SettingsWithPlugins(HooksFormat):
    def decode(self, text: str) -> Settings:
        settings = super().decode(text)
        for key in ("enabledPlugins", "extraKnownMarketplaces"):
            msgspec.convert(settings.get(key, {}), dict)
        return settings

    def script_of(self, entry: object, event: str) -> str | None:
        """For a call of our server, the script whose work the server does."""
        if claude_plugin.is_call(entry):
            return GATE.script if event == GATE.event else WATCH_SCRIPT
        return super().script_of(entry, event)


FORMAT = _SettingsWithPlugins(TITLE)


def is_resident(settings: Settings) -> bool:
    return any(
        claude_plugin.is_call(ours.entry) for ours in FORMAT.registered(settings)
    )


def register(
    settings: Settings, root: str, *, shared: bool, strict: bool, resident: bool
) -> None:
    """Add the entries that are missing, and bring the others up to date."""
    for hook in HOOKS:
        for ours in FORMAT.ensure(hook, settings):
            if resident and hook in (GATE, *WATCHES):
                claude_plugin.make_call(ours.entry, is_gate=hook is GATE, strict=strict)
            else:
                _make_command(hook, ours.entry, shared=shared, strict=strict)
    claude_plugin.set_switches(settings, root, wanted=resident)


def _make_command(
    hook: AgentHook, entry: Settings, *, shared: bool, strict: bool
) -> None:
    if claude_plugin.is_call(entry):
        claude_plugin.make_command(entry)
    if strict and hook is GATE:
        entry["onFailure"] = "block"
    if shared:
        present = str(entry.get("command", ""))
        blocks = entry.get("onFailure") == "block"
        entry["command"] = shared_command(hook, present=present, strict=blocks)
    else:
        entry["command"] = hook_command(hook.script, shared=False)


def unregister(settings: Settings, root: str) -> None:
    claude_plugin.set_switches(settings, root, wanted=False)
    FORMAT.unregister(settings)


# MERGED hosts.claude.resident.choice:
# Whether `gz init` makes the gate resident, and why it sometimes cannot.


def wants_resident(root: str, asked: bool | None, *, shared: bool) -> bool:
    """Without a flag, `asked` is None, and the gate stays as it is."""
    main = main_checkout(root)
    inherited = main is not None and is_resident_in(main)
    if asked is False and inherited:
        raise _inherited(root, str(main))
    obstacle = _obstacle(root, shared=shared)
    if asked and obstacle:
        raise obstacle
    if asked is None:
        return not obstacle and (inherited or is_resident_in(root))
    return asked


def is_resident_in(folder: str) -> bool:
    name = os.path.join(folder, LOCAL_SETTINGS)
    return is_resident(FORMAT.parse(name, read_file(folder, LOCAL_SETTINGS)))


def _obstacle(root: str, *, shared: bool) -> GzError | None:
    if shared:
        why = f"the gate in {SHARED_SETTINGS} would still start for every call"
        remedy = "take the gzhooks entries out of that file"
    elif is_shared(root, LOCAL_SETTINGS):
        why = f"git tracks {LOCAL_SETTINGS}, so teammates' calls would all be refused"
        remedy = "stop tracking that file"
    else:
        return None
    message = f"The gate cannot be resident here: {why}."
    hint = f"Leave out --resident, or {remedy}. Nothing was changed."
    return GzError("RESIDENT_BUT_SHARED", message, hint)


def _inherited(root: str, main: str) -> GzError:
    message = (
        "Nothing was changed: this is a linked worktree, "
        "and it has the resident gate of the main checkout."
    )
    there = Program(program_in(root).name, os.path.relpath(main))
    hint = Hint("To turn it off there first, run:", there.init("--no-resident"))
    return GzError("LINKED_WORKTREE", message, hint)


# MERGED hosts.claude.probes:
# Runs a registered hook as Claude Code would, on a call whose answer is known.


# A server's first call loads what the later ones find ready, so it is called again.
_SERVER_CALLS = 9
# How an answer begins, for the hooks that speak to the person.
_ANSWERS = {APPROVE: b'{"decision":"block"', STOP: b'{"systemMessage"'}


def probe(
    project: Project, hook: AgentHook, entry: CommandEntry | McpEntry, home: str
) -> Finding:
    """`home` is the folder whose settings have the entry."""
    must_speak = hook is not GATE or project.config.gate != "off"
    with _payload(project, hook) as payload:
        if isinstance(entry, CommandEntry):
            return _probe_command(project, hook, entry, payload, must_speak)
        part = "gate" if hook is GATE else f"watch on {hook.event}"
        payloads = [payload] * _SERVER_CALLS
        return probe_server(project, home, part, payloads, must_speak=must_speak)


def _probe_command(
    project: Project,
    hook: AgentHook,
    entry: CommandEntry,
    payload: HostFields,
    must_speak: bool,
) -> Finding:
    def is_right(code: int, output: bytes) -> bool:
        expected_code = 2 if hook is GATE and must_speak else 0
        # The host ignores an answer that a stray line comes before.
        has_spoken = output.startswith(_ANSWERS.get(hook, b'{"hookSpecificOutput"'))
        return code == expected_code and (has_spoken or not must_speak)

    environment = {"CLAUDE_PROJECT_DIR": project.root, "CLAUDECODE": "1"}
    patience = min(entry.timeout, PATIENCE_SECONDS)
    return run_probe(
        project,
        Probe(
            "hooks", hook.title, entry.command, payload, is_right, environment, patience
        ),
    )


@contextmanager
def _payload(project: Project, hook: AgentHook) -> Iterator[HostFields]:
    common: HostFields = {"hook_event_name": hook.event, "cwd": project.root}
    if hook is GATE:
        yield common | {"tool_name": "Bash", "tool_input": refused_command(project)}
    elif hook is RESUME:
        yield common | {"source": "startup"}
    elif hook is ROUTER:
        response = {"plan": "OBPI-999.999.999-999"}
        yield common | {"tool_name": "ExitPlanMode", "tool_response": response}
    elif hook is APPROVE:
        # We are not the host, so it refuses.
        yield common | {"command_name": SKILL_NAME}
    elif hook is STOP:
        # It always has something to say of a project that cannot be read.
        with tempfile.TemporaryDirectory() as scratch:
            disk.replace(os.path.join(scratch, CONFIG), b"=", durable=False)
            yield common | {"cwd": scratch}
    else:
        with project_with_a_stray_change() as scratch:
            call = {"tool_name": "PowerShell", "duration_ms": PATIENCE_SECONDS * 1000}
            yield common | call | {"cwd": scratch}


# MERGED hosts.claude.diagnosis:
# Checks that each hook is registered, and that Claude Code will load and run it.


def check_settings(project: Project) -> Iterator[Finding]:
    files: dict[str, Settings] = {}
    findings = []
    for name in _settings_files(project):
        try:
            files[name] = FORMAT.parse(name, read_file(project.root, name))
            msgspec.convert(files[name], HostSettings)
        except GzError as error:
            findings.append(_invalid(name, error.message, drops_ours=True))
        except msgspec.ValidationError as error:
            drops_ours = bool(FORMAT.registered(files[name]))
            findings.append(_invalid(name, f"{name}: {error}.", drops_ours=drops_ours))
    findings += _disabled(files)
    if not findings:
        yield Finding("settings", "ok", "They are valid, and hooks are enabled.")
    yield from findings

    for name, settings in files.items():
        if is_resident(settings):
            yield from _check_plugin(project, name, settings)
            if FORMAT.registered(files.get(SHARED_SETTINGS, {})):
                message = f"The gate is resident, but {SHARED_SETTINGS} starts it too."
                yield Finding("hooks", "warning", message, project.program.init())
    for hook in HOOKS:
        yield from _check_hook(project, hook, files)
    if any(FORMAT.entries_for(APPROVE, settings) for settings in files.values()):
        yield from _check_skill(project)


def _settings_files(project: Project) -> list[str]:
    """Weakest first. A linked worktree also gets the main checkout's local settings."""
    user = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    files = [os.path.join(user, "settings.json"), SHARED_SETTINGS]
    main = main_checkout(project.root)
    if main:
        files.append(os.path.join(main, LOCAL_SETTINGS))
    return [*files, LOCAL_SETTINGS]


def _invalid(name: str, cause: str, *, drops_ours: bool) -> Finding:
    message = f"{cause} Claude Code then runs none of that file's hooks."
    fix = f"Correct {name}."
    return Finding("settings", "fault" if drops_ours else "warning", message, fix)


def _disabled(files: dict[str, Settings]) -> list[Finding]:
    """The strongest file that has the switch decides."""
    setters = [name for name in files if "disableAllHooks" in files[name]]
    if setters and files[setters[-1]]["disableAllHooks"] is True:
        fix = f"Remove it from {setters[-1]}."
        return [Finding("settings", "fault", "disableAllHooks is true.", fix)]
    return []


def _root_of(project: Project, settings_file: str) -> str:
    """In a linked worktree, settings may be the main checkout's."""
    return os.path.dirname(os.path.dirname(project.path(settings_file)))


def _check_plugin(project: Project, name: str, settings: Settings) -> Iterator[Finding]:
    for key, wanted in claude_plugin.switches(_root_of(project, name)).items():
        if not wanted.items() <= settings.get(key, {}).items():
            message = (
                f"{key} in {name} does not switch on this folder's resident gate, "
                "so Claude Code may refuse every call."
            )
            yield Finding("hooks", "fault", message, project.program.init())


def _check_skill(project: Project) -> Iterator[Finding]:
    flaw = skill.flaw(project.root)
    if flaw:
        message = f"{APPROVAL.typed} does not work: {flaw}."
        yield Finding("hooks", "warning", message, project.program.init())


def _check_hook(
    project: Project, hook: AgentHook, files: dict[str, Settings]
) -> Iterator[Finding]:
    program = project.program
    found = [
        (name, ours) for name in files for ours in FORMAT.entries_for(hook, files[name])
    ]
    # A committed set-up is brought up to date only on request.
    is_shared = bool(FORMAT.registered(files.get(SHARED_SETTINGS, {})))
    update = program.init("--upgrade") if is_shared else program.init()
    if not found:
        message = f"{hook.script} is not registered for {hook.event}."
        yield Finding("hooks", "fault", message, update)
    for name, ours in found:
        finding = _check_entry(project, hook, ours, _root_of(project, name))
        yield finding
        misses_powershell = hook is GATE and not matches(ours.matcher, "PowerShell")
        if misses_powershell and finding.status == "ok":
            message = f"{hook.title} has a matcher that misses PowerShell."
            fix = update if ours.is_alone else f"Add it to the matcher in {name}."
            yield Finding("hooks", "warning", message, fix)


def _check_entry(
    project: Project, hook: AgentHook, ours: RegisteredEntry, home: str
) -> Finding:
    program = project.program
    try:
        entry = _read_entry(ours)
        flaw = _flaw(hook, ours.matcher, entry)
    except msgspec.ValidationError as error:
        flaw = f"has an invalid entry: {error}"
    if flaw:
        fix = f"{program.uninstall()} && {program.init()}"
        return Finding("hooks", "fault", f"{hook.title} {flaw}.", fix)
    if claude_plugin.is_call(ours.entry):
        flaw = _flaw_of_call(hook, ours.entry)
    if flaw:
        return Finding("hooks", "fault", f"{hook.title} {flaw}.", program.init())
    return probe(project, hook, entry, home)


def _read_entry(ours: RegisteredEntry) -> CommandEntry | McpEntry:
    if claude_plugin.is_call(ours.entry):
        return msgspec.convert(ours.entry, McpEntry)
    return msgspec.convert(ours.entry, CommandEntry)


def _flaw(hook: AgentHook, matcher: str, entry: CommandEntry | McpEntry) -> str | None:
    missed = [name for name in hook.subjects if not matches(matcher, name)]
    if missed:
        return f"has a matcher that misses {listed(missed)}"
    if entry.condition:
        return "has an `if`, so it misses calls"
    if isinstance(entry, CommandEntry) and entry.background:
        return "is async, so its answer comes too late"
    return None


def _flaw_of_call(hook: AgentHook, entry: Settings) -> str | None:
    """How a call of our server differs from the one that `init` would write."""
    wanted = deepcopy(entry)
    claude_plugin.make_call(wanted, is_gate=hook is GATE, strict=False)
    if entry.get("onFailure") != wanted.get("onFailure"):
        return "lacks `onFailure: block`, so calls pass while its server is absent"
    if entry.get("input") != wanted["input"]:
        return "does not call its server as it should"
    return None


# MERGED hosts.claude.host:
# Claude Code's part of `gz init`, `uninstall`, `doctor` and `demo`.


class ClaudeCode(Host):
    name = "claude"

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--shared",
            action="store_true",
            help=f"register the hooks in {SHARED_SETTINGS}",
        )
        parser.add_argument(
            "--strict",
            action="store_true",
            help="have Claude Code block a call if the gate fails",
        )
        parser.add_argument(
            "--resident",
            action=BooleanOptionalAction,
            help="run the gate in a server that Claude Code keeps, with no start-up",
        )

    def plan_install(self, files: PlannedFiles, options: Namespace) -> SetupReport:
        """The hooks go in one file only, or each would run twice."""
        committed = FORMAT.parse(SHARED_SETTINGS, files.read(SHARED_SETTINGS))
        shared = options.shared or bool(FORMAT.registered(committed))
        resident = wants_resident(files.root, options.resident, shared=shared)
        was_resident = is_resident_in(files.root)
        if shared:
            chosen, other = SHARED_SETTINGS, LOCAL_SETTINGS
        else:
            chosen, other = LOCAL_SETTINGS, SHARED_SETTINGS

        add_hooks = partial(
            register,
            root=files.root,
            shared=shared,
            strict=options.strict,
            resident=resident,
        )
        asked = options.shared or options.strict or resident != was_resident
        FORMAT.plan_change(files, chosen, add_hooks, asked=asked)
        FORMAT.plan_change(files, other, partial(unregister, root=files.root))
        claude_plugin.plan_files(files, wanted=resident)

        lines = [f"Claude Code hooks: {chosen}"]
        if not skill.plan_files(files, wanted=True):
            lines.append(f"{APPROVAL.file} is your own, so it is left as it is.")
        elif chosen not in files.withheld:
            lines.append(f"To approve work there, type {APPROVAL.typed}")
        if resident:
            lines.append("The gate is resident. Claude Code must trust this folder.")
        if resident != was_resident:
            lines.append(
                "Restart Claude Code, so that it runs the gate in the new way."
            )
        return SetupReport(lines, {"settings": chosen, "resident": resident})

    def plan_removal(self, files: PlannedFiles) -> None:
        remove_hooks = partial(unregister, root=files.root)
        for name in (LOCAL_SETTINGS, SHARED_SETTINGS):
            FORMAT.plan_change(files, name, remove_hooks)
        claude_plugin.plan_files(files, wanted=False)
        skill.plan_files(files, wanted=False)

    def checks(self) -> list[DoctorCheck]:
        return [("settings", check_settings)]

    def trial_write(self, path: str, text: str) -> TrialWrite:
        payload = {
            "hook_event_name": "PreToolUse",
            "tool_name": "Write",
            "tool_input": {"file_path": path, "content": text},
        }
        command = hook_command(GATE.script, shared=False)
        return TrialWrite(command, msgspec.json.encode(payload), refused=2)


HOST = ClaudeCode()
