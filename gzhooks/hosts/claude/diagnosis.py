"""Checks Claude Code's settings: that each hook is registered, and that the host will load it."""

import os
import re
from collections.abc import Iterator

import msgspec

from gzhooks.config.layout import LOCAL_SETTINGS, SHARED_SETTINGS, Project
from gzhooks.config.load import read_file
from gzhooks.errors import GzError
from gzhooks.git.run import git_line
from gzhooks.hosts.claude.probes import probe
from gzhooks.hosts.claude.schema import CommandEntry, HostSettings
from gzhooks.hosts.claude.settings import (
    HOOKS,
    ClaudeHook,
    Settings,
    parse_settings,
    registered,
    script_of,
)
from gzhooks.hosts.host import Finding
from gzhooks.text import listed

# What each event's matcher must match.
_SUBJECTS = {
    "PreToolUse": ("Write", "Edit", "NotebookEdit", "Bash"),
    "SessionStart": ("startup", "resume", "clear", "compact", "fork"),
    "PostToolUse": ("ExitPlanMode",),
}


def check_host(project: Project) -> Iterator[Finding]:
    files: dict[str, Settings] = {}
    faults = []
    for name in _settings_files(project):
        try:
            files[name] = parse_settings(name, read_file(project.root, name))
            msgspec.convert(files[name], HostSettings)
        except (GzError, msgspec.ValidationError) as error:
            cause = error.message if isinstance(error, GzError) else f"{name}: {error}."
            message = f"{cause} Claude Code then runs none of that file's hooks."
            # Where the file is readable and holds no hook of ours, ours still run.
            harmless = name in files and not registered(files[name])
            faults.append(
                Finding(
                    "settings",
                    "warning" if harmless else "fault",
                    message,
                    f"Correct {name}.",
                )
            )
    switches = [
        (name, each["disableAllHooks"])
        for name, each in files.items()
        if "disableAllHooks" in each
    ]
    if switches and switches[-1][1] is True:
        name = switches[-1][0]
        faults.append(
            Finding(
                "settings",
                "fault",
                "disableAllHooks is true.",
                f"Remove it from {name}.",
            )
        )
    yield from faults or [
        Finding("settings", "ok", "They are valid, and hooks are enabled.")
    ]
    for hook in HOOKS:
        yield from _check_hook(project, hook, list(files.values()))


def _settings_files(project: Project) -> list[str]:
    """Weakest first. A linked worktree also gets the main checkout's local settings."""
    user = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    common = (
        git_line(
            project.root, "rev-parse", "--path-format=absolute", "--git-common-dir"
        )
        or ""
    )
    linked = os.path.isfile(project.path(".git")) and os.path.basename(common) == ".git"
    main = [os.path.join(os.path.dirname(common), LOCAL_SETTINGS)] if linked else []
    return [os.path.join(user, "settings.json"), SHARED_SETTINGS, *main, LOCAL_SETTINGS]


def _check_hook(
    project: Project, hook: ClaudeHook, files: list[Settings]
) -> Iterator[Finding]:
    found = [
        (group, entry)
        for settings in files
        for event, group, entry in registered(settings)
        if (event, script_of(entry)) == (hook.event, hook.script)
    ]
    gz = project.program
    if not found:
        yield Finding(
            "hooks",
            "fault",
            f"{hook.script} is not registered for {hook.event}.",
            f"{gz} init",
        )
    for group, entry in found:
        try:
            parsed = msgspec.convert(entry, CommandEntry)
            flaw = _flaw(hook, str(group.get("matcher", "")), parsed)
        except msgspec.ValidationError as error:
            flaw = f"has an invalid entry: {error}"
        if flaw:
            yield Finding(
                "hooks",
                "fault",
                f"{hook.script} {flaw}.",
                f"{gz} uninstall && {gz} init",
            )
        else:
            yield probe(project, hook, parsed)


def _flaw(hook: ClaudeHook, matcher: str, entry: CommandEntry) -> str | None:
    if missed := [
        subject for subject in _SUBJECTS[hook.event] if not _matches(matcher, subject)
    ]:
        return f"has a matcher that misses {listed(missed)}"
    if entry.background:
        return "is async, so its answer comes too late"
    return "has an `if`, so it misses calls" if entry.condition else None


def _matches(matcher: str, subject: str) -> bool:
    """As the host reads a matcher: a list of exact names, or else an unanchored expression."""
    if re.fullmatch(r"[\w|]+", matcher):
        return subject in matcher.split("|")
    try:
        return matcher == "*" or re.search(matcher, subject) is not None
    except re.error:
        return False
