"""Which hooks we register in Claude Code's settings, and what each entry runs."""

import msgspec

from gzhooks.hosts.claude.agent import SKILL_NAME
from gzhooks.hosts.claude.protocol import AFTER_TOOL, TITLE
from gzhooks.hosts.claude.resident import plugin
from gzhooks.hosts.registration.commands import shared_command
from gzhooks.hosts.registration.entries import (
    GATE_SCRIPT,
    RESUME_SCRIPT,
    WATCH_SCRIPT,
    AgentHook,
    HooksFormat,
    Settings,
)
from gzhooks.hosts.scripts import hook_command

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
        if plugin.is_call(entry):
            return GATE.script if event == GATE.event else WATCH_SCRIPT
        return super().script_of(entry, event)


FORMAT = _SettingsWithPlugins(TITLE)


def is_resident(settings: Settings) -> bool:
    return any(plugin.is_call(ours.entry) for ours in FORMAT.registered(settings))


def register(
    settings: Settings, root: str, *, shared: bool, strict: bool, resident: bool
) -> None:
    """Add the entries that are missing, and bring the others up to date."""
    for hook in HOOKS:
        for ours in FORMAT.ensure(hook, settings):
            if resident and hook in (GATE, *WATCHES):
                plugin.make_call(ours.entry, is_gate=hook is GATE, strict=strict)
            else:
                _make_command(hook, ours.entry, shared=shared, strict=strict)
    plugin.set_switches(settings, root, wanted=resident)


def _make_command(
    hook: AgentHook, entry: Settings, *, shared: bool, strict: bool
) -> None:
    if plugin.is_call(entry):
        plugin.make_command(entry)
    if strict and hook is GATE:
        entry["onFailure"] = "block"
    if shared:
        present = str(entry.get("command", ""))
        blocks = entry.get("onFailure") == "block"
        entry["command"] = shared_command(hook, present=present, strict=blocks)
    else:
        entry["command"] = hook_command(hook.script, shared=False)


def unregister(settings: Settings, root: str) -> None:
    plugin.set_switches(settings, root, wanted=False)
    FORMAT.unregister(settings)
