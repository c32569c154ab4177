"""Codex's part of `gz init`, `uninstall` and `doctor`."""

import os
from argparse import Namespace
from collections.abc import Iterator

from gzhooks.config.layout import Project
from gzhooks.git.run import git_folder
from gzhooks.hosts.codex.agent import HOOKS_FILE
from gzhooks.hosts.codex.protocol import TITLE
from gzhooks.hosts.codex.trust import check_trust
from gzhooks.hosts.host import Finding, SetupReport
from gzhooks.hosts.registration.entries import (
    GATE_SCRIPT,
    RESUME_SCRIPT,
    WATCH_SCRIPT,
    AgentHook,
    HooksFormat,
    Settings,
)
from gzhooks.hosts.registration.optional import OptionalHost
from gzhooks.ledger.copies import copies_folder


class Codex(OptionalHost):
    name = "codex"
    title = TITLE
    file = HOOKS_FILE
    format = HooksFormat(TITLE)
    hooks = (
        AgentHook(
            GATE_SCRIPT, "PreToolUse", "Bash|apply_patch", ("Bash", "apply_patch")
        ),
        AgentHook(RESUME_SCRIPT, "SessionStart"),
        AgentHook(WATCH_SCRIPT, "PostToolUse", "^(Bash|mcp__.*)$", ("Bash",)),
    )
    shell_tool = "Bash"
    trust_step = "Start `codex` here, trust the folder, and review each hook."

    def activate(self, project: Project, options: Namespace) -> SetupReport:
        """The sandbox can be opened to the spare copies once they have a folder."""
        if os.path.exists(project.path(self.file)):
            os.makedirs(copies_folder(str(git_folder(project.root))), exist_ok=True)
        return SetupReport()

    def check_host(self, project: Project, settings: Settings) -> Iterator[Finding]:
        return check_trust(project, settings, self.format.registered(settings))

    def check_unregistered(self, project: Project) -> Iterator[Finding]:
        if os.path.isdir(project.path(os.path.dirname(self.file))):
            message = "The project has settings for Codex, whose edits meet no gate."
            yield Finding(self.name, "warning", message, self.opting_in(project))


HOST = Codex()
