"""Checks that each hook is registered, and that Claude Code will load and run it."""

import os
from collections.abc import Iterator
from copy import deepcopy

import msgspec

from gzhooks.config.layout import Project
from gzhooks.disk import read_file
from gzhooks.errors import GzError
from gzhooks.git.checkouts import main_checkout
from gzhooks.hosts.claude import skill
from gzhooks.hosts.claude.agent import APPROVAL, LOCAL_SETTINGS, SHARED_SETTINGS
from gzhooks.hosts.claude.probes import probe
from gzhooks.hosts.claude.resident import plugin
from gzhooks.hosts.claude.schema import CommandEntry, HostSettings, McpEntry
from gzhooks.hosts.claude.settings import (
    APPROVE,
    FORMAT,
    GATE,
    HOOKS,
    is_resident,
)
from gzhooks.hosts.host import Finding
from gzhooks.hosts.registration.entries import AgentHook, RegisteredEntry, Settings
from gzhooks.hosts.registration.probing import matches
from gzhooks.text import listed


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
    for key, wanted in plugin.switches(_root_of(project, name)).items():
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
    if plugin.is_call(ours.entry):
        flaw = _flaw_of_call(hook, ours.entry)
    if flaw:
        return Finding("hooks", "fault", f"{hook.title} {flaw}.", program.init())
    return probe(project, hook, entry, home)


def _read_entry(ours: RegisteredEntry) -> CommandEntry | McpEntry:
    if plugin.is_call(ours.entry):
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
    plugin.make_call(wanted, is_gate=hook is GATE, strict=False)
    if entry.get("onFailure") != wanted.get("onFailure"):
        return "lacks `onFailure: block`, so calls pass while its server is absent"
    if entry.get("input") != wanted["input"]:
        return "does not call its server as it should"
    return None
