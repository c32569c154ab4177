"""Registers our hooks in Claude Code's settings, keeping everything else there."""

import os
import re
import shlex
import sys
import sysconfig
from typing import Any, NamedTuple

import msgspec

from gzhooks.errors import GzError

# The user's settings, whose shape is not ours to fix.
Settings = dict[str, Any]


class ClaudeHook(NamedTuple):
    script: str
    event: str
    matcher: str | None


# gzkit deletes a second group with a matcher that it uses, so none of these is spelled as one of its own.
HOOKS = (
    ClaudeHook(
        "pipeline-gate.py", "PreToolUse", "Edit|Write|MultiEdit|NotebookEdit|Bash"
    ),
    ClaudeHook(
        "pipeline-resume.py", "SessionStart", "startup|resume|clear|compact|fork"
    ),
    ClaudeHook("pipeline-router.py", "PostToolUse", "^ExitPlanMode$"),
)
# Ends each of our commands. gzkit has hooks with the same file names.
_SIGNATURE = " # gzhooks"


def script_path(script: str) -> str:
    """Where this installation keeps one of the programs in `hooks/`."""
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    for scheme in schemes:
        if os.path.isfile(
            path := os.path.join(sysconfig.get_path("scripts", scheme), script)
        ):
            return path
    raise GzError(
        "NOT_INSTALLED",
        f"{script} is not installed beside {sys.executable}.",
        "Install gzhooks again.",
    )


def command(script: str, *, shared: bool) -> str:
    """The shell command that runs a hook. Where it is not installed, that exits 1 or 127 and not 2.

    Python exits 2 for a missing script, which would block every call.
    """
    if shared:
        return f"exec {script}{_SIGNATURE}"
    path = shlex.quote(script_path(script))
    # -E: the project's PYTHONPATH must not break the hook, nor PYTHONDONTWRITEBYTECODE slow it.
    return f"test -f {path} && exec {shlex.quote(sys.executable)} -E {path}{_SIGNATURE}"


def script_of(entry: object) -> str | None:
    """Which of our hooks a settings entry runs, if any."""
    text = entry.get("command") if isinstance(entry, dict) else None
    found = isinstance(text, str) and re.search(rf"([\w-]+\.py)'?{_SIGNATURE}$", text)
    return found[1] if found else None


def parse_settings(name: str, data: bytes | None) -> Settings:
    """Refuses a file that we could not write back whole."""
    try:
        settings = msgspec.json.decode(
            (data or b"").decode("utf-8-sig").strip() or "{}", type=Settings
        )
        events = msgspec.convert(settings.get("hooks", {}), dict[str, list[Settings]])
        for groups in events.values():
            for group in groups:
                msgspec.convert(group.get("hooks", []), list)
    except (ValueError, RecursionError) as error:
        hint = "Fix it first: it must be UTF-8 JSON, without comments or trailing commas. Nothing was changed."
        raise GzError(
            "BAD_SETTINGS",
            f"Cannot read {name} as Claude Code settings: {error}.",
            hint,
        ) from None
    return settings


def registered(settings: Settings) -> list[tuple[str, Settings, Settings]]:
    """Each entry of ours, with its event and its group."""
    return [
        (event, group, entry)
        for event, groups in settings.get("hooks", {}).items()
        for group in groups
        for entry in group.get("hooks", [])
        if script_of(entry)
    ]


def register(settings: Settings, *, shared: bool, strict: bool) -> None:
    for hook in HOOKS:
        ours = [
            (group, entry)
            for _, group, entry in registered(settings)
            if script_of(entry) == hook.script
        ]
        if not ours:
            ours = [
                (
                    {"matcher": hook.matcher, "hooks": [entry := {"type": "command"}]},
                    entry,
                )
            ]
            settings.setdefault("hooks", {}).setdefault(hook.event, []).append(
                ours[0][0]
            )
        for group, entry in ours:
            entry["command"] = command(hook.script, shared=shared)
            if len(group["hooks"]) == 1:
                group["matcher"] = hook.matcher
            if strict and hook.event == "PreToolUse":
                entry["onFailure"] = "block"


def unregister(settings: Settings) -> None:
    for event, group, entry in registered(settings):
        group["hooks"].remove(entry)
        if not group["hooks"]:
            settings["hooks"][event].remove(group)
        if not settings["hooks"][event]:
            del settings["hooks"][event]
        if not settings["hooks"]:
            del settings["hooks"]


def encode_settings(settings: Settings) -> bytes:
    return msgspec.json.format(msgspec.json.encode(settings), indent=2) + b"\n"
