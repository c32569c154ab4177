"""How our hooks are registered with Copilot, and whether it will run them.

Copilot also runs the hooks in Claude Code's settings, so it is gated without a file of
its own. But it drops a whole settings file that calls the resident server. Whoever has
that therefore gets a local registration, which git ignores.

In a folder that it does not trust, `copilot -p` skips every hook in silence.
"""

import os
from collections.abc import Iterator

from msgspec import Struct

from gzhooks.agents import (
    CLAUDE_LOCAL_SETTINGS,
    COPILOT_HOOKS,
    COPILOT_LOCAL_HOOKS,
    COPILOT_LOCAL_IGNORE_RULES,
    COPILOT_SETTINGS,
)
from gzhooks.disk import read_file
from gzhooks.hosts.copilot import TITLE
from gzhooks.hosts.scripts import hook_command
from gzhooks.install import (
    Finding,
    InitOptions,
    PlannedFiles,
    SetupReport,
    claude,
    is_within,
    json_like,
)
from gzhooks.install.hooks_file import (
    GATE_SCRIPT,
    WATCH_SCRIPT,
    AgentHook,
    HooksFormat,
    Settings,
    common_hooks,
)
from gzhooks.install.registration import (
    AgentRegistration,
    SettingsFiles,
    has_ours,
    read_users_file,
    way_to_top,
)
from gzhooks.project.layout import Project

_TOOLS = ("Edit", "Write", "Bash")


class _CopilotSettings(Struct, rename="camel"):
    trusted_folders: list[str] = []
    disable_all_hooks: bool | None = None


class _EntriesWithoutGroups(HooksFormat):
    """Each entry is directly under its event, with a matcher of its own."""

    command_key = "bash"
    blank = '{"version":1}'

    def entries_in(self, group: Settings) -> list[Settings]:
        return [group]

    def new_group(self, hook: AgentHook, entry: Settings) -> Settings:
        return entry


_FORMAT = _EntriesWithoutGroups(TITLE)


def _home() -> str:
    return os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot")


def _check_trust(project: Project, _files: SettingsFiles) -> Iterator[Finding]:
    config_file = os.path.join(_home(), "config.json")
    # The weakest comes first, and the strongest file that has the switch decides.
    names = [config_file, os.path.join(_home(), "settings.json")]
    names += [os.path.join(way_to_top(project.root), name) for name in COPILOT_SETTINGS]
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


def _plan_extras(files: PlannedFiles, options: InitOptions) -> SetupReport:
    has_own_file = has_ours(files.read(REGISTRATION.file_in(files.root)))
    relies_on_claude = not has_own_file and way_to_top(files.root) == "."
    wanted = relies_on_claude and _is_resident(files.read(CLAUDE_LOCAL_SETTINGS))
    _plan_local_files(files, wanted=wanted)
    return SetupReport()


def _plan_local_files(files: PlannedFiles, *, wanted: bool = False) -> None:
    files.write(COPILOT_LOCAL_HOOKS, _local_hooks() if wanted else None)
    files.write(COPILOT_LOCAL_IGNORE_RULES, b"*\n" if wanted else None)


def _local_hooks() -> bytes:
    settings = _FORMAT.decode(_FORMAT.blank)
    for hook in REGISTRATION.hooks:
        (ours,) = _FORMAT.ensure(hook, settings)
        ours.entry["bash"] = hook_command(hook.script, "--host=copilot", shared=False)
    return json_like("", settings).encode()


def _local_file(project: Project) -> SettingsFiles:
    """The local registration, if there is one and Copilot would load it."""
    would_load = os.path.isdir(_home()) and way_to_top(project.root) == "."
    data = read_file(project.root, COPILOT_LOCAL_HOOKS) if would_load else None
    if not data:
        return {}
    return {COPILOT_LOCAL_HOOKS: _FORMAT.parse(COPILOT_LOCAL_HOOKS, data)}


def _check_unregistered(project: Project) -> Iterator[Finding]:
    if not os.path.isdir(_home()):
        return
    if way_to_top(project.root) != ".":
        message = "Copilot loads hooks only from the top of the repository."
        yield Finding("copilot", "warning", message, REGISTRATION.opt_in(project))
        return
    if _is_resident(read_file(project.root, CLAUDE_LOCAL_SETTINGS)):
        message = (
            f"Copilot cannot use the resident gate, and {COPILOT_LOCAL_HOOKS} is gone."
        )
        yield Finding("copilot", "fault", message, project.program.init())
    yield from _check_trust(project, {})


def _is_resident(local_settings: bytes | None) -> bool:
    settings = claude.FORMAT.parse(CLAUDE_LOCAL_SETTINGS, local_settings)
    return claude.is_resident(settings)


REGISTRATION: AgentRegistration = AgentRegistration(
    name="copilot",
    file=COPILOT_HOOKS,
    is_at_top=True,
    format=_FORMAT,
    hooks=common_hooks(
        AgentHook(GATE_SCRIPT, "PreToolUse", "|".join(_TOOLS), _TOOLS),
        AgentHook(WATCH_SCRIPT, "PostToolUse", "Bash", ("Bash",)),
        shell="Bash",
    ),
    trust_step="Start `copilot` here, and trust the folder.",
    check_trust=_check_trust,
    plan_extras=_plan_extras,
    remove_extras=_plan_local_files,
    other_files=_local_file,
    check_unregistered=_check_unregistered,
)
