"""Whether Gemini will run our hooks: it must trust the folder, and have them on."""

import os
from collections.abc import Iterator

import msgspec
from msgspec import Struct, field

from gzhooks.config.layout import Project
from gzhooks.hosts.gemini.agent import SETTINGS_FILE
from gzhooks.hosts.host import Finding
from gzhooks.hosts.registration.entries import RegisteredEntry, Settings
from gzhooks.hosts.registration.users import is_within, read_users_file, reading


class _HooksConfig(Struct):
    enabled: bool | None = None
    # Each is a hook's name or, if it has none, its command.
    disabled: list[str] = []


class _TrustSwitch(Struct):
    enabled: bool = True


class _Security(Struct, rename="camel"):
    folder_trust: _TrustSwitch = field(default_factory=_TrustSwitch)


class _GeminiSettings(Struct, rename="camel"):
    hooks_config: _HooksConfig = field(default_factory=_HooksConfig)
    security: _Security = field(default_factory=_Security)


def check_trust(
    project: Project, settings: Settings, entries: list[RegisteredEntry]
) -> Iterator[Finding]:
    home = os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~")
    users_file = os.path.join(home, ".gemini", "settings.json")
    user = read_users_file(users_file, _GeminiSettings)
    with reading(SETTINGS_FILE):
        own = msgspec.convert(settings, _GeminiSettings)

    # The project's switch outranks the user's, but both lists count.
    configs = {SETTINGS_FILE: own.hooks_config, users_file: user.hooks_config}
    setters = [name for name in configs if configs[name].enabled is not None]
    if setters and not configs[setters[0]].enabled:
        fix = f"Remove hooksConfig.enabled from {setters[0]}."
        yield Finding("gemini", "fault", "Gemini's hooks are switched off.", fix)
    for name, config in configs.items():
        for ours in entries:
            if ours.entry.get("name", ours.entry["command"]) in config.disabled:
                fix = f"Remove it from hooksConfig.disabled in {name}."
                yield Finding("gemini", "fault", f"{ours.script} is disabled.", fix)

    if not user.security.folder_trust.enabled or _is_trusted(project.root, home):
        yield Finding("gemini", "ok", "The folder is trusted.")
    else:
        message = "Gemini does not trust this folder, so it runs none of our hooks."
        fix = "If you use Gemini, start it here and trust the folder."
        yield Finding("gemini", "warning", message, fix)


def _is_trusted(root: str, home: str) -> bool:
    """Of the rules for the folder and for those above it, the longest decides."""
    by_variable = os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")
    if by_variable in ("true", "false"):
        return by_variable == "true"
    path = os.path.join(home, ".gemini", "trustedFolders.json")
    rules = read_users_file(path, dict[str, str])
    for folder in sorted(rules, key=len, reverse=True):
        covered = os.path.dirname(folder) if rules[folder] == "TRUST_PARENT" else folder
        if is_within(root, covered):
            return rules[folder] != "DO_NOT_TRUST"
    return False
