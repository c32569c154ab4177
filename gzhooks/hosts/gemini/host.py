"""Gemini's part of `gz init`, `uninstall` and `doctor`."""

import os
from collections.abc import Iterator

from gzhooks.config.layout import Project
from gzhooks.config.planned import saved_like, with_plain_newlines
from gzhooks.errors import GzError
from gzhooks.hosts.gemini.agent import AGENT, SETTINGS_FILE
from gzhooks.hosts.gemini.protocol import SHELL_TOOL, TITLE
from gzhooks.hosts.gemini.trust import check_trust
from gzhooks.hosts.host import Finding
from gzhooks.hosts.registration.comments import (
    CommentInTheWay,
    with_member,
    without_comments,
)
from gzhooks.hosts.registration.entries import (
    GATE_SCRIPT,
    RESUME_SCRIPT,
    WATCH_SCRIPT,
    AgentHook,
    HooksFormat,
    Settings,
)
from gzhooks.hosts.registration.optional import OptionalHost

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
