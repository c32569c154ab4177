"""MERGED: write this module's docstring."""

import os
from collections.abc import Iterator

import msgspec
from msgspec import Struct, field

from gzhooks.errors import GzError
from gzhooks.hosts.gemini.agent import AGENT, SETTINGS_FILE
from gzhooks.hosts.gemini.protocol import SHELL_TOOL, TITLE
from gzhooks.install.agent_setup import (
    OptionalHost,
    is_within,
    read_users_file,
    reading,
)
from gzhooks.install.hooks_file import (
    GATE_SCRIPT,
    RESUME_SCRIPT,
    WATCH_SCRIPT,
    AgentHook,
    HooksFormat,
    RegisteredEntry,
    Settings,
)
from gzhooks.install.json_comments import CommentInTheWay, with_member, without_comments
from gzhooks.install.setup import Finding
from gzhooks.project.layout import Project
from gzhooks.text import saved_like, with_plain_newlines

# MERGED hosts.registration.comments:
# JSON with `//` and `/* */` comments, which some hosts allow in their settings.
#
# No kept library edits such a file in place, and all that we need is to replace one key.


# MERGED hosts.gemini.trust:
# Whether Gemini will run our hooks: it must trust the folder, and have them on.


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


# MERGED hosts.gemini.host:
# Gemini's part of `gz init`, `uninstall` and `doctor`.


_TOOLS = ("write_file", "replace", SHELL_TOOL)


class _SettingsWithComments(HooksFormat):
    syntax = "UTF-8 JSON, without trailing commas"

    def decode(self, text: str) -> Settings:
        return super().decode(without_comments(text))

    def encode(self, name: str, saved: str, settings: Settings) -> str:
        text = with_plain_newlines(saved)
        if without_comments(text) == text:
            return super().encode(name, saved, settings)
        if not without_comments(text).strip():
            text += "\n{}\n"
        try:
            return saved_like(saved, with_member(text, "hooks", settings.get("hooks")))
        except CommentInTheWay:
            message = f"{name} has a comment inside `hooks`, which would be lost."
            hint = "Move it above `hooks`, then try again. Nothing was changed."
            raise GzError("BAD_SETTINGS", message, hint) from None


class Gemini(OptionalHost):
    name = "gemini"
    title = TITLE
    file = SETTINGS_FILE
    format = _SettingsWithComments(TITLE)
    hooks = (
        AgentHook(GATE_SCRIPT, "BeforeTool", f"^({'|'.join(_TOOLS)})$", _TOOLS),
        AgentHook(RESUME_SCRIPT, "SessionStart"),
        AgentHook(WATCH_SCRIPT, "AfterTool", f"^({SHELL_TOOL}|mcp_.*)$", (SHELL_TOOL,)),
    )
    shell_tool = SHELL_TOOL
    trust_step = "Start `gemini` in this very folder, and trust it."

    def check_host(self, project: Project, settings: Settings) -> Iterator[Finding]:
        yield from check_trust(project, settings, self.format.registered(settings))
        message = (
            "Gemini never runs git hooks. The gate checks its commits instead, "
            "and only an audit in CI checks its pushes."
        )
        yield Finding(self.name, "ok", message)

    def check_unregistered(self, project: Project) -> Iterator[Finding]:
        signs = (self.file, "GEMINI.md")
        is_used = any(os.path.exists(project.path(sign)) for sign in signs)
        if is_used or os.environ.get(AGENT.variable):
            message = (
                "Gemini is used here, but its edits meet no gate, "
                "and it never runs git hooks."
            )
            yield Finding(self.name, "warning", message, self.opting_in(project))


HOST = Gemini()
