"""Checks that each hook is registered, and that Claude Code will load and run it."""

import os
import re
from collections.abc import Iterator

import msgspec

from gzhooks.config.layout import Project
from gzhooks.disk import read_file
from gzhooks.errors import GzError
from gzhooks.git.run import git_line
from gzhooks.hosts.claude.agent import LOCAL_SETTINGS, SHARED_SETTINGS
from gzhooks.hosts.claude.probes import probe
from gzhooks.hosts.claude.schema import CommandEntry, HostSettings
from gzhooks.hosts.claude.settings import (
    HOOKS,
    ClaudeHook,
    RegisteredEntry,
    Settings,
    parse_settings,
    registered,
)
from gzhooks.hosts.host import Finding
from gzhooks.text import listed

# What each event's matcher must match.
_SUBJECTS = {
    "PreToolUse": ("Write", "Edit", "NotebookEdit", "Bash"),
    "SessionStart": ("startup", "resume", "clear", "compact", "fork"),
    "PostToolUse": ("ExitPlanMode",),
}


def check_settings(project: Project) -> Iterator[Finding]:
    files: dict[str, Settings] = {}
    findings = []
    for name in _settings_files(project):
        try:
            files[name] = parse_settings(name, read_file(project.root, name))
            msgspec.convert(files[name], HostSettings)
        except GzError as error:
            findings.append(_invalid(name, error.message, drops_ours=True))
        except msgspec.ValidationError as error:
            drops_ours = bool(registered(files[name]))
            findings.append(_invalid(name, f"{name}: {error}.", drops_ours=drops_ours))
    findings += _disabled(files)
    if not findings:
        yield Finding("settings", "ok", "They are valid, and hooks are enabled.")
    yield from findings

    entries = [ours for settings in files.values() for ours in registered(settings)]
    for hook in HOOKS:
        yield from _check_hook(project, hook, entries)


def _settings_files(project: Project) -> list[str]:
    """Weakest first. A linked worktree also gets the main checkout's local settings."""
    user = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    files = [os.path.join(user, "settings.json"), SHARED_SETTINGS]
    question = ("rev-parse", "--path-format=absolute", "--git-common-dir")
    main_checkout, git_folder = os.path.split(git_line(project.root, *question) or "")
    if os.path.isfile(project.path(".git")) and git_folder == ".git":
        files.append(os.path.join(main_checkout, LOCAL_SETTINGS))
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


def _check_hook(
    project: Project, hook: ClaudeHook, entries: list[RegisteredEntry]
) -> Iterator[Finding]:
    program = project.program
    found = [
        ours
        for ours in entries
        if (ours.script, ours.event) == (hook.script, hook.event)
    ]
    if not found:
        message = f"{hook.script} is not registered for {hook.event}."
        yield Finding("hooks", "fault", message, program.init())
    for ours in found:
        try:
            entry = msgspec.convert(ours.entry, CommandEntry)
            flaw = _flaw(hook, str(ours.group.get("matcher", "")), entry)
        except msgspec.ValidationError as error:
            flaw = f"has an invalid entry: {error}"
        if flaw:
            fix = f"{program.uninstall()} && {program.init()}"
            yield Finding("hooks", "fault", f"{hook.script} {flaw}.", fix)
        else:
            yield probe(project, hook, entry)


def _flaw(hook: ClaudeHook, matcher: str, entry: CommandEntry) -> str | None:
    missed = [name for name in _SUBJECTS[hook.event] if not _matches(matcher, name)]
    if missed:
        return f"has a matcher that misses {listed(missed)}"
    if entry.background:
        return "is async, so its answer comes too late"
    if entry.condition:
        return "has an `if`, so it misses calls"
    return None


def _matches(matcher: str, subject: str) -> bool:
    """A matcher is a list of exact names, or else an unanchored expression."""
    if re.fullmatch(r"[\w|]+", matcher):
        return subject in matcher.split("|")
    try:
        return matcher == "*" or re.search(matcher, subject) is not None
    except re.error:
        return False
