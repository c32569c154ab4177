"""MERGED: write this module's docstring."""

import os
from argparse import Namespace
from collections.abc import Iterator

from msgspec import Struct

from gzhooks.disk import read_file
from gzhooks.hosts.claude.agent import LOCAL_SETTINGS
from gzhooks.hosts.copilot.agent import (
    HOOKS_FILE,
    LOCAL_HOOKS_FILE,
    LOCAL_IGNORE_RULES,
    SETTINGS_FILES,
)
from gzhooks.hosts.copilot.protocol import TITLE
from gzhooks.hosts.git.projects import has_other_projects
from gzhooks.hosts.scripts import hook_command
from gzhooks.install import claude as claude_settings
from gzhooks.install.agent_setup import OptionalHost, is_within, read_users_file
from gzhooks.install.hooks_file import (
    GATE_SCRIPT,
    RESUME_SCRIPT,
    WATCH_SCRIPT,
    AgentHook,
    HooksFormat,
    Settings,
)
from gzhooks.install.planned_files import PlannedFiles, json_like
from gzhooks.install.setup import Finding, SetupReport
from gzhooks.project.layout import Project
from gzhooks.project.locate import checkout_top

# MERGED hosts.copilot.trust:
# Whether Copilot will run our hooks. Under `-p` it skips them in silence if not.


class _CopilotSettings(Struct, rename="camel"):
    trusted_folders: list[str] = []
    disable_all_hooks: bool | None = None


def copilot_home() -> str:
    return os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot")


def way_to_top(root: str) -> str:
    """Copilot reads a repository's files only at its top, wherever it is started."""
    return os.path.relpath(checkout_top(root) or root, root)


def check_trust(project: Project) -> Iterator[Finding]:
    config_file = os.path.join(copilot_home(), "config.json")
    # The weakest comes first, and the strongest file that has the switch decides.
    names = [config_file, os.path.join(copilot_home(), "settings.json")]
    names += [os.path.join(way_to_top(project.root), name) for name in SETTINGS_FILES]
    files = {
        name: read_users_file(project.path(name), _CopilotSettings) for name in names
    }
    setters = [name for name in names if files[name].disable_all_hooks is not None]
    if setters and files[setters[-1]].disable_all_hooks:
        fix = f"Remove it from {setters[-1]}."
        yield Finding("copilot", "fault", "disableAllHooks is true.", fix)

    trusted = files[config_file].trusted_folders
    if any(is_within(project.root, folder) for folder in trusted):
        yield Finding("copilot", "ok", "The folder is trusted.")
    else:
        message = "Copilot does not trust this folder, so `copilot -p` runs no hook."
        fix = "If you use Copilot, start it here and trust the folder for good."
        yield Finding("copilot", "warning", message, fix)


# MERGED hosts.copilot.host:
# Copilot's part of `gz init`, `uninstall` and `doctor`.
#
# Copilot also runs the hooks in Claude Code's settings, so it is gated without a file of
# its own. But it drops a whole settings file that calls the resident server. Whoever has
# that therefore gets a local registration, which git ignores.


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
