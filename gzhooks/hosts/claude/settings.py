"""Registers our hooks in Claude Code's settings, keeping everything else there.

The settings hold `hooks`, which maps each event to a list of groups. A group has a
`matcher` and its own `hooks`: the entries, each of which runs one command or calls
one server.
"""

import shlex
from collections.abc import Callable
from copy import deepcopy
from typing import Any, NamedTuple

import msgspec

from gzhooks.config.planned import PlannedFiles, json_like, saved_like
from gzhooks.errors import GzError
from gzhooks.hosts.claude.agent import SKILL_NAME
from gzhooks.hosts.claude.resident import plugin
from gzhooks.hosts.claude.watch import EVENTS as WATCHED_EVENTS
from gzhooks.hosts.installation import how_to_install
from gzhooks.hosts.scripts import hook_command, script_in

# The user's settings or a part of them, whose shape is not ours to fix.
Settings = dict[str, Any]

_NOT_INSTALLED = "This project uses gzhooks, which is not on PATH."


class ClaudeHook(NamedTuple):
    script: str
    event: str
    matcher: str
    # What the matcher must match for the pipeline to work.
    subjects: tuple[str, ...]
    # The other keys that a new entry gets. The user may change them.
    defaults: tuple[tuple[str, object], ...] = ()

    @property
    def title(self) -> str:
        """Tells apart the two entries of the watch."""
        if self.script == WATCH_SCRIPT:
            return f"{self.script} on {self.event}"
        return self.script


class RegisteredEntry(NamedTuple):
    """An entry of ours, and where it stands. Changing it changes the settings."""

    script: str
    event: str
    group: Settings
    entry: Settings

    @property
    def matcher(self) -> str:
        return str(self.group.get("matcher", ""))

    @property
    def is_alone(self) -> bool:
        """Otherwise the matcher also serves the user's own entries, and is theirs."""
        return len(self.group["hooks"]) == 1


WATCH_SCRIPT = "pipeline-watch.py"
# gzkit deletes a second group with a matcher that it uses, so none of these matchers is
# spelled as one of its own.
GATE = ClaudeHook(
    "pipeline-gate.py",
    "PreToolUse",
    "Edit|Write|MultiEdit|NotebookEdit|Bash|PowerShell",
    ("Write", "Edit", "NotebookEdit", "Bash"),
)
_SOURCES = ("startup", "resume", "clear", "compact", "fork")
RESUME = ClaudeHook("pipeline-resume.py", "SessionStart", "|".join(_SOURCES), _SOURCES)
ROUTER = ClaudeHook(
    "pipeline-router.py", "PostToolUse", "^ExitPlanMode$", ("ExitPlanMode",)
)
WATCHES = tuple(
    ClaudeHook(WATCH_SCRIPT, event, "^(Bash|PowerShell|mcp__.*)$", ("Bash",))
    for event in WATCHED_EVENTS
)
APPROVE = ClaudeHook(
    "pipeline-approve.py",
    "UserPromptExpansion",
    SKILL_NAME,
    (SKILL_NAME,),
    # It may run the checks. Should it fail, the prompt must not go on to the model.
    (("timeout", 3600), ("onFailure", "block"), ("statusMessage", "Checking the work")),
)
STOP = ClaudeHook("pipeline-stop.py", "Stop", "", ())
# 0.1.0 had none of these, and the gate works without them.
OPTIONAL_HOOKS = (*WATCHES, APPROVE, STOP)
HOOKS = (GATE, RESUME, ROUTER, *OPTIONAL_HOOKS)


def parse_settings(name: str, data: bytes | None) -> Settings:
    """Refuses a file that we could not write back whole."""
    try:
        text = (data or b"").decode("utf-8-sig").strip()
        settings = msgspec.json.decode(text or "{}", type=Settings)
        events = msgspec.convert(settings.get("hooks", {}), dict[str, list[Settings]])
        for groups in events.values():
            for group in groups:
                msgspec.convert(group.get("hooks", []), list)
        for key in ("enabledPlugins", "extraKnownMarketplaces"):
            msgspec.convert(settings.get(key, {}), dict)
    except (ValueError, RecursionError) as error:
        message = f"Cannot read {name} as Claude Code settings: {error}."
        hint = (
            "Fix it first: it must be UTF-8 JSON, without comments or trailing commas. "
            "Nothing was changed."
        )
        raise GzError("BAD_SETTINGS", message, hint) from None
    return settings


def plan_change(
    files: PlannedFiles,
    name: str,
    change: Callable[[Settings], None],
    *,
    asked: bool = False,
) -> None:
    """Leaves the file's own layout alone unless its meaning changes."""
    before = parse_settings(name, files.read(name))
    after = deepcopy(before)
    change(after)
    if after != before:
        saved = (files.read(name) or b"").decode()
        text = saved_like(saved, json_like(saved, after))
        files.write(name, text.encode(), asked=asked)


def registered(settings: Settings) -> list[RegisteredEntry]:
    found = []
    for event, groups in settings.get("hooks", {}).items():
        for group in groups:
            for entry in group.get("hooks", []):
                script = _script_of(entry, event)
                if script:
                    found.append(RegisteredEntry(script, event, group, entry))
    return found


def entries_for(hook: ClaudeHook, settings: Settings) -> list[RegisteredEntry]:
    place = (hook.script, hook.event)
    return [ours for ours in registered(settings) if (ours.script, ours.event) == place]


def is_resident(settings: Settings) -> bool:
    return any(plugin.is_call(ours.entry) for ours in registered(settings))


def _script_of(entry: object, event: str) -> str | None:
    """For a call of our server, the script whose work the server does."""
    if plugin.is_call(entry):
        return GATE.script if event == GATE.event else WATCH_SCRIPT
    if isinstance(entry, dict) and isinstance(entry.get("command"), str):
        return script_in(entry["command"])
    return None


def register(
    settings: Settings, root: str, *, shared: bool, strict: bool, resident: bool
) -> None:
    """Add the entries that are missing, and bring the others up to date."""
    for hook in HOOKS:
        for ours in entries_for(hook, settings) or [_add_entry(settings, hook)]:
            if resident and hook in (GATE, *WATCHES):
                plugin.make_call(ours.entry, is_gate=hook is GATE, strict=strict)
            else:
                _make_command(hook, ours.entry, shared=shared, strict=strict)
            if ours.is_alone and hook.matcher:
                ours.group["matcher"] = hook.matcher
    plugin.set_switches(settings, root, wanted=resident)


def _make_command(
    hook: ClaudeHook, entry: Settings, *, shared: bool, strict: bool
) -> None:
    if plugin.is_call(entry):
        plugin.make_command(entry)
    if strict and hook is GATE:
        entry["onFailure"] = "block"
    entry["command"] = _command(hook, entry, shared=shared)


def _command(hook: ClaudeHook, entry: Settings, *, shared: bool) -> str:
    if not shared:
        return hook_command(hook.script, shared=False)
    notice = f"{_NOT_INSTALLED} {how_to_install()}"
    if_missing = "exit 0"
    if entry.get("onFailure") == "block":
        if_missing = f"echo {shlex.quote(notice)} >&2; exit 2"
    elif hook.event == "SessionStart":
        # Whoever lacks gzhooks hears of it once in a conversation, not at each call.
        answer = msgspec.json.encode({"systemMessage": notice}).decode()
        if_missing = f"echo {shlex.quote(answer)}; exit 0"
    present = str(entry.get("command", ""))
    wanted = hook_command(hook.script, shared=True, if_missing=if_missing)
    # The advice on installing differs from one teammate's gzhooks to the next.
    is_current = all(_NOT_INSTALLED in command for command in (present, wanted))
    return present if is_current else wanted


def _add_entry(settings: Settings, hook: ClaudeHook) -> RegisteredEntry:
    entry: Settings = {"type": "command", **dict(hook.defaults)}
    group: Settings = {"hooks": [entry]}
    if hook.matcher:
        group = {"matcher": hook.matcher, **group}
    events = settings.setdefault("hooks", {})
    events.setdefault(hook.event, []).append(group)
    return RegisteredEntry(hook.script, hook.event, group, entry)


def unregister(settings: Settings, root: str) -> None:
    """Remove our entries, and whatever that leaves empty."""
    plugin.set_switches(settings, root, wanted=False)
    for ours in registered(settings):
        events = settings["hooks"]
        ours.group["hooks"].remove(ours.entry)
        if not ours.group["hooks"]:
            events[ours.event].remove(ours.group)
        if not events[ours.event]:
            del events[ours.event]
        if not events:
            del settings["hooks"]
