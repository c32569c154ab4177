"""How our hooks are registered with Gemini, and whether it will run them.

It must trust the folder, and have hooks switched on. Its settings may have comments. No
maintained library edits such JSON in place, and we need only to replace one key.
"""

import json
import os
import re
from collections.abc import Iterator

import msgspec
from msgspec import Struct, field

from gzhooks.agents import GEMINI, GEMINI_SETTINGS
from gzhooks.errors import GzError
from gzhooks.hosts.gemini import SHELL_TOOL, TITLE
from gzhooks.install import Finding, is_within
from gzhooks.install.hooks_file import (
    GATE_SCRIPT,
    JSON_STRING,
    WATCH_SCRIPT,
    AgentHook,
    HooksFormat,
    Settings,
    common_hooks,
    without_comments,
)
from gzhooks.install.registration import (
    AgentRegistration,
    SettingsFiles,
    read_users_file,
    reading,
)
from gzhooks.project.layout import Project

_TOOLS = ("write_file", "replace", SHELL_TOOL)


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


class _CommentInTheWay(ValueError):
    """The value that would be replaced has a comment inside it."""


def _check_trust(project: Project, files: SettingsFiles) -> Iterator[Finding]:
    (settings,) = files.values()
    entries = REGISTRATION.format.registered(settings)
    home = os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~")
    users_file = os.path.join(home, ".gemini", "settings.json")
    user = read_users_file(users_file, _GeminiSettings)
    with reading(GEMINI_SETTINGS):
        own = msgspec.convert(settings, _GeminiSettings)

    # The project's switch outranks the user's, but both lists count.
    configs = {GEMINI_SETTINGS: own.hooks_config, users_file: user.hooks_config}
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
    """Whether Gemini trusts the folder. The longest rule that covers it decides."""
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


def _note_git_hooks(project: Project, files: SettingsFiles) -> Iterator[Finding]:
    message = (
        "Gemini never runs git hooks. The gate checks its commits instead, "
        "and only an audit in CI checks its pushes."
    )
    yield Finding("gemini", "ok", message)


def _check_unregistered(project: Project) -> Iterator[Finding]:
    signs = (GEMINI_SETTINGS, "GEMINI.md")
    is_used = any(os.path.exists(project.path(sign)) for sign in signs)
    if is_used or os.environ.get(GEMINI.variable):
        message = (
            "Gemini is used here, but its edits meet no gate, "
            "and it never runs git hooks."
        )
        yield Finding("gemini", "warning", message, REGISTRATION.opt_in(project))


class _SettingsWithComments(HooksFormat):
    syntax = "UTF-8 JSON, without trailing commas"

    def decode(self, text: str) -> Settings:
        return super().decode(without_comments(text))

    def encode(self, name: str, saved: str, settings: Settings) -> str:
        if without_comments(saved) == saved:
            return super().encode(name, saved, settings)
        if not without_comments(saved).strip():
            saved += "\n{}\n"
        try:
            return with_member(saved, "hooks", settings.get("hooks"))
        except _CommentInTheWay:
            message = f"{name} has a comment inside `hooks`, which would be lost."
            hint = "Move it above `hooks`, then try again. Nothing was changed."
            raise GzError("BAD_SETTINGS", message, hint) from None


def with_member(text: str, key: str, value: object) -> str:
    """The object's text with one top-level key set, or removed if `value` is None."""
    plain = without_comments(text)
    members = _members(plain)
    indented = re.search(r'^[ \t]+(?=")', plain, re.MULTILINE)
    indent = indented[0] if indented else "  "
    written = "" if value is None else _member_text(key, value, indent)
    if key not in members:
        opening = plain.index("{") + 1
        comma = "," if members else "\n"
        return f"{text[:opening]}\n{indent}{written}{comma}{text[opening:]}"

    start, end = members[key]
    if text[start:end] != plain[start:end]:
        raise _CommentInTheWay
    if value is not None:
        return text[:start] + written + text[end:]
    # One comma goes with it: the one after it or, for the last key, the one before.
    comma_at = plain.find(",", end)
    if comma_at < 0:
        comma_at = plain.rfind(",", 0, start)
    line_start = len(text[:start].rstrip(" \t").removesuffix("\n"))
    ends_a_comment = text[line_start - 1] != plain[line_start - 1]
    dropped = {comma_at, *range(start if ends_a_comment else line_start, end)}
    return "".join(each for at, each in enumerate(text) if at not in dropped)


def _members(plain: str) -> dict[str, tuple[int, int]]:
    """Where each top-level key starts and its value ends, in a valid object."""
    decoder = json.JSONDecoder()
    next_key = re.compile(rf"\s*[{{,]\s*({JSON_STRING})\s*:\s*")
    members = {}
    found = next_key.match(plain)
    while found:
        _, end = decoder.raw_decode(plain, found.end())
        members[json.loads(found[1])] = (found.start(1), end)
        found = next_key.match(plain, end)
    return members


def _member_text(key: str, value: object, indent: str) -> str:
    """`"key": value`, laid out for the top level of an object."""
    whole = json.dumps({key: value}, indent=indent, ensure_ascii=False)
    return whole[1:-1].strip()


REGISTRATION: AgentRegistration = AgentRegistration(
    name="gemini",
    file=GEMINI_SETTINGS,
    format=_SettingsWithComments(TITLE),
    hooks=common_hooks(
        AgentHook(GATE_SCRIPT, "BeforeTool", f"^({'|'.join(_TOOLS)})$", _TOOLS),
        AgentHook(WATCH_SCRIPT, "AfterTool", f"^({SHELL_TOOL}|mcp_.*)$", (SHELL_TOOL,)),
        shell=SHELL_TOOL,
    ),
    trust_step="Start `gemini` in this very folder, and trust it.",
    check_trust=_check_trust,
    check_unregistered=_check_unregistered,
    check_extras=_note_git_hooks,
)
