"""Copilot's part of `gz init`, `uninstall` and `doctor`.

Copilot also runs the hooks in Claude Code's settings, so it is gated without a file of
its own. But it drops a whole settings file that calls the resident server. Whoever has
that therefore gets a local registration, which git ignores.
"""

import os
from argparse import Namespace
from collections.abc import Iterator

from gzhooks.config.layout import Project
from gzhooks.config.locate import checkout_top
from gzhooks.config.planned import PlannedFiles, json_like
from gzhooks.disk import read_file
from gzhooks.hosts.claude import settings as claude_settings
from gzhooks.hosts.claude.agent import LOCAL_SETTINGS
from gzhooks.hosts.copilot.agent import HOOKS_FILE, LOCAL_HOOKS_FILE, LOCAL_IGNORE_RULES
from gzhooks.hosts.copilot.protocol import TITLE
from gzhooks.hosts.copilot.trust import check_trust, copilot_home, way_to_top
from gzhooks.hosts.git.projects import has_other_projects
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
from gzhooks.hosts.scripts import hook_command


class _EntriesWithoutGroups(HooksFormat):
    """Each entry stands directly under its event, with a matcher of its own."""

    command_key = "bash"

    def entries_in(self, group: Settings) -> list[Settings]:
        return [group]

    def new_group(self, hook: AgentHook, entry: Settings) -> Settings:
        return entry


class Copilot(OptionalHost):
    name = "copilot"
    title = TITLE
    file = HOOKS_FILE
    format = _EntriesWithoutGroups(TITLE)
    hooks = (
        AgentHook(
            GATE_SCRIPT, "PreToolUse", "Edit|Write|Bash", ("Edit", "Write", "Bash")
        ),
        AgentHook(RESUME_SCRIPT, "SessionStart"),
        AgentHook(WATCH_SCRIPT, "PostToolUse", "Bash", ("Bash",)),
    )
    shell_tool = "Bash"
    trust_step = "Start `copilot` here, and trust the folder."

    def file_in(self, root: str) -> str:
        return os.path.normpath(os.path.join(way_to_top(root), HOOKS_FILE))

    def plan_install(self, files: PlannedFiles, options: Namespace) -> SetupReport:
        """Hosts plan in order of name, so Claude Code's settings are planned by now."""
        report = super().plan_install(files, options)
        relies_on_claude = not report.lines and way_to_top(files.root) == "."
        wanted = relies_on_claude and _is_resident(files.read(LOCAL_SETTINGS))
        self._plan_local_files(files, wanted=wanted)
        return report

    def register(self, settings: Settings) -> None:
        settings.setdefault("version", 1)
        super().register(settings)

    def _plan_local_files(self, files: PlannedFiles, *, wanted: bool) -> None:
        files.write(LOCAL_HOOKS_FILE, self._local_hooks() if wanted else None)
        files.write(LOCAL_IGNORE_RULES, b"*\n" if wanted else None)

    def _local_hooks(self) -> bytes:
        settings: Settings = {"version": 1}
        for hook in self.hooks:
            (ours,) = self.format.ensure(hook, settings)
            argument = f"--host={self.name}"
            ours.entry["bash"] = hook_command(hook.script, argument, shared=False)
        return json_like("", settings).encode()

    def plan_removal(self, files: PlannedFiles) -> None:
        top = checkout_top(files.root)
        # The file is at the top, and so serves each project of the repository.
        if not (top and has_other_projects(top, files.root)):
            super().plan_removal(files)
        self._plan_local_files(files, wanted=False)

    def is_blank(self, text_without_spaces: str) -> bool:
        return text_without_spaces == '{"version":1}'

    def check_host(self, project: Project, settings: Settings) -> Iterator[Finding]:
        return check_trust(project)

    def check_unregistered(self, project: Project) -> Iterator[Finding]:
        if not os.path.isdir(copilot_home()):
            return
        if way_to_top(project.root) != ".":
            message = "Copilot loads hooks only from the top of the repository."
            yield Finding(self.name, "warning", message, self.opting_in(project))
            return
        local = read_file(project.root, LOCAL_HOOKS_FILE)
        if local:
            yield from self.check_entries(
                project, self.format.parse(LOCAL_HOOKS_FILE, local)
            )
        elif _is_resident(read_file(project.root, LOCAL_SETTINGS)):
            message = (
                f"Copilot cannot use the resident gate, and {LOCAL_HOOKS_FILE} is gone."
            )
            yield Finding(self.name, "fault", message, project.program.init())
        yield from check_trust(project)


def _is_resident(local_settings: bytes | None) -> bool:
    parsed = claude_settings.FORMAT.parse(LOCAL_SETTINGS, local_settings)
    return claude_settings.is_resident(parsed)


HOST = Copilot()
