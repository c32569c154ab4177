"""How our hooks are registered with Claude Code, and whether it will run them.

It is the default agent. Its hooks go in the local settings, or on request in the shared
ones. Beside the local ones, `claude_plugin` adds the resident server.
"""

import os
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field

from gzhooks.agents import (
    CLAUDE_APPROVAL,
    CLAUDE_LOCAL_SETTINGS,
    CLAUDE_PLUGIN_MANIFEST,
    CLAUDE_SHARED_SETTINGS,
)
from gzhooks.disk import read_file
from gzhooks.errors import GzError
from gzhooks.git.worktrees import main_worktree
from gzhooks.hints import Hint, Program
from gzhooks.hosts.claude import AFTER_TOOL, TITLE, skill
from gzhooks.hosts.claude.receipts import stand_down
from gzhooks.hosts.scripts import hook_command
from gzhooks.install import (
    Finding,
    InitOptions,
    PlannedFiles,
    SetupReport,
    claude_plugin,
)
from gzhooks.install.hooks_file import (
    GATE_SCRIPT,
    GUARDS_A_STRAY_FILE,
    RESUME_SCRIPT,
    STOP_SCRIPT,
    WATCH_SCRIPT,
    AgentHook,
    HooksFormat,
    Settings,
)
from gzhooks.install.own_files import is_shared
from gzhooks.install.registration import (
    PATIENCE_SECONDS,
    AgentRegistration,
    FoundEntry,
    SettingsFiles,
    read_unless_masked,
)
from gzhooks.project.layout import Project, program_in

_CONTEXT = b'{"hookSpecificOutput"'
_SOURCES = ("startup", "resume", "clear", "compact", "fork")

# gzkit deletes a second group with a matcher that it uses, so none of these matchers is
# spelled as one of its own.
GATE = AgentHook(
    GATE_SCRIPT,
    "PreToolUse",
    "Edit|Write|MultiEdit|NotebookEdit|Bash|PowerShell",
    subjects=("Write", "Edit", "NotebookEdit", "Bash"),
    lesser_subjects=("PowerShell",),
    sample={"tool_name": "Bash"},
    answer=_CONTEXT,
    exit_code=2,
)
_RESUME = AgentHook(
    RESUME_SCRIPT,
    "SessionStart",
    "|".join(_SOURCES),
    subjects=_SOURCES,
    sample={"source": "startup"},
    answer=_CONTEXT,
)
_ROUTER = AgentHook(
    "pipeline-router.py",
    "PostToolUse",
    "^ExitPlanMode$",
    subjects=("ExitPlanMode",),
    sample={
        "tool_name": "ExitPlanMode",
        "tool_response": {"plan": "OBPI-999.999.999-999"},
    },
    answer=_CONTEXT,
)
_WATCHES = tuple(
    AgentHook(
        WATCH_SCRIPT,
        event,
        "^(Bash|PowerShell|mcp__.*)$",
        subjects=("Bash",),
        sample={"tool_name": "PowerShell", "duration_ms": PATIENCE_SECONDS * 1000},
        sample_config=GUARDS_A_STRAY_FILE,
        answer=_CONTEXT,
    )
    for event in AFTER_TOOL
)
_APPROVE = AgentHook(
    "pipeline-approve.py",
    "UserPromptExpansion",
    skill.NAME,
    subjects=(skill.NAME,),
    # It may run the checks. Should it fail, the prompt must not go on to the model.
    defaults={
        "timeout": 3600,
        "onFailure": "block",
        "statusMessage": "Checking the work",
    },
    # The doctor is not Claude Code, so it is refused.
    sample={"command_name": skill.NAME},
    answer=b'{"decision":"block"',
)
# The doctor tries it with a broken config, to which it always answers.
_STOP = AgentHook(STOP_SCRIPT, "Stop", sample_config=b"=", answer=b'{"systemMessage"')
HOOKS = (GATE, _RESUME, _ROUTER, *_WATCHES, _APPROVE, _STOP)
# The hooks that run often, and whose work the resident server also does.
RESIDENT_HOOKS = (GATE, *_WATCHES, _STOP)


class _HookEntry(Struct, tag_field="type", kw_only=True, rename="camel"):
    timeout: Annotated[float, Meta(gt=0)] = 600
    condition: str = field(default="", name="if")
    status_message: str = ""
    once: bool = False
    on_failure: Literal["block", "continue"] = "continue"


class _CommandEntry(_HookEntry, tag="command"):
    command: str
    args: list[str] = []
    shell: Literal["bash", "powershell"] = "bash"
    background: bool = field(default=False, name="async")


class _HttpEntry(_HookEntry, tag="http"):
    url: str


class _PromptEntry(_HookEntry, tag="prompt"):
    prompt: str


class _AgentEntry(_HookEntry, tag="agent"):
    prompt: str


class _McpEntry(_HookEntry, tag="mcp_tool"):
    server: str
    tool: str


class _Group(Struct):
    hooks: list[_CommandEntry | _HttpEntry | _PromptEntry | _AgentEntry | _McpEntry]
    matcher: str = ""


class _Events(Struct, rename="pascal"):
    """The events under which a bad entry harms more than itself."""

    pre_tool_use: list[_Group] = []
    permission_request: list[_Group] = []


class _ClaudeSettings(Struct, rename="camel"):
    """The parts of the settings where one wrong value drops all their hooks."""

    hooks: _Events = field(default_factory=_Events)
    disable_all_hooks: bool = False
    permissions: dict[str, object] = {}
    env: dict[str, object] = {}
    model: str = ""


class _SettingsWithPlugins(HooksFormat):
    object_keys = ("hooks", "enabledPlugins", "extraKnownMarketplaces")

    def script_of(self, entry: Settings, event: str) -> str | None:
        """The entry's script. For 0.2.0's call of our server, the one it replaced."""
        if claude_plugin.is_call(entry):
            return GATE.script if event == GATE.event else WATCH_SCRIPT
        return super().script_of(entry, event)

    def timeout_of(self, entry: Settings) -> float:
        return msgspec.convert(entry, _CommandEntry).timeout


FORMAT = _SettingsWithPlugins(TITLE)


def _plan_install(files: PlannedFiles, options: InitOptions) -> SetupReport:
    """Register the hooks in one of the two files: in both, each would run twice."""
    root, strict = files.root, options.strict
    committed = FORMAT.parse(CLAUDE_SHARED_SETTINGS, files.read(CLAUDE_SHARED_SETTINGS))
    shared = options.shared or bool(FORMAT.registered(committed))
    resident = _wants_resident(root, options.resident, shared=shared)
    had_hooks = bool(FORMAT.registered(_local_settings(root)))
    chosen = CLAUDE_SHARED_SETTINGS if shared else CLAUDE_LOCAL_SETTINGS
    other = CLAUDE_LOCAL_SETTINGS if shared else CLAUDE_SHARED_SETTINGS

    add = partial(register, root=root, shared=shared, strict=strict, resident=resident)
    FORMAT.plan_change(files, chosen, add, asked=options.shared or strict)
    FORMAT.plan_change(files, other, partial(_unregister, root=root))
    claude_plugin.plan_files(files, RESIDENT_HOOKS if resident else ())

    lines = [f"Claude Code hooks: {chosen}"]
    if not _plan_skill(files, wanted=True):
        lines.append(f"{CLAUDE_APPROVAL.file} is your own, so it is left as it is.")
    elif chosen not in files.withheld:
        lines.append(f"To approve work there, type {CLAUDE_APPROVAL.typed}")
    if had_hooks and CLAUDE_PLUGIN_MANIFEST in files.changed:
        lines.append("Restart Claude Code, so that it runs the gate in the new way.")
    return SetupReport(lines, {"settings": chosen, "resident": bool(resident)})


def _plan_removal(files: PlannedFiles) -> None:
    for name in (CLAUDE_LOCAL_SETTINGS, CLAUDE_SHARED_SETTINGS):
        FORMAT.plan_change(files, name, partial(_unregister, root=files.root))
    claude_plugin.plan_files(files, ())
    _plan_skill(files, wanted=False)


def _plan_skill(files: PlannedFiles, *, wanted: bool) -> bool:
    """Plan the skill's files. False if the user has their own, which then stays."""
    if skill.is_users_own(files.read(CLAUDE_APPROVAL.file)):
        return False
    for name, content in skill.FILES.items():
        files.write(name, content if wanted else None)
    return True


def register(
    settings: Settings, root: str, *, shared: bool, strict: bool, resident: bool | None
) -> None:
    """Add the entries that are missing, and bring the others up to date.

    `resident` is None where the plugin cannot be had, so that no choice is stored.
    """
    ask_server = stand_down(claude_plugin.pipes_folder()) if resident else ""
    for hook in HOOKS:
        for ours in FORMAT.ensure(hook, settings):
            entry = ours.entry
            if claude_plugin.is_call(entry):
                claude_plugin.make_command(entry)
            if strict and hook is GATE:
                entry["onFailure"] = "block"
            if shared:
                blocks = entry.get("onFailure") == "block"
                FORMAT.set_shared_command(hook, entry, strict=blocks)
            else:
                first = ask_server if hook in RESIDENT_HOOKS else ""
                entry["command"] = first + hook_command(hook.script, shared=False)
    claude_plugin.set_switches(settings, root, wanted=resident)


def _unregister(settings: Settings, root: str) -> None:
    claude_plugin.set_switches(settings, root, wanted=None)
    FORMAT.unregister(settings)


def _local_settings(folder: str) -> Settings:
    name = os.path.join(folder, CLAUDE_LOCAL_SETTINGS)
    return FORMAT.parse(name, read_file(folder, CLAUDE_LOCAL_SETTINGS))


def _wants_resident(root: str, asked: bool | None, *, shared: bool) -> bool | None:
    """Whether to add the plugin. None if that cannot be done here.

    Unless a flag says which, it is added if it was not switched off before.
    """
    main = main_worktree(root)
    inherited = claude_plugin.choice_in(_local_settings(main)) if main else None
    if asked is False and inherited:
        message = (
            "Nothing was changed: this is a linked worktree, "
            "and it has the resident gate of the main checkout."
        )
        there = Program(program_in(root).name, os.path.relpath(str(main)))
        hint = Hint("To turn it off there first, run:", there.init("--no-resident"))
        raise GzError("LINKED_WORKTREE", message, hint)
    obstacle = _obstacle(root, shared=shared)
    if asked and obstacle:
        raise obstacle
    if obstacle:
        return None
    if asked is not None:
        return asked
    if inherited:
        # Claude Code loads the main checkout's plugin, whatever a worktree has chosen.
        return True
    own = claude_plugin.choice_in(_local_settings(root))
    if own is not None:
        return own
    return inherited is not False


def _obstacle(root: str, *, shared: bool) -> GzError | None:
    """Why the gate cannot be resident, if it cannot."""
    if shared:
        why = f"the gate in {CLAUDE_SHARED_SETTINGS} would still start for every call"
        remedy = "take the gzhooks entries out of that file"
    elif is_shared(root, CLAUDE_LOCAL_SETTINGS):
        why = f"git tracks {CLAUDE_LOCAL_SETTINGS}, and teammates lack the plugin"
        remedy = "stop tracking that file"
    else:
        return None
    message = f"The gate cannot be resident here: {why}."
    hint = f"Leave out --resident, or {remedy}. Nothing was changed."
    return GzError("RESIDENT_BUT_SHARED", message, hint)


def _read_settings(project: Project) -> SettingsFiles:
    """Every file that may have hooks. One that cannot be parsed counts as empty."""
    user = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    names = [os.path.join(user, "settings.json"), CLAUDE_SHARED_SETTINGS]
    # A linked worktree also gets the main checkout's local settings.
    main = main_worktree(project.root)
    if main:
        names.append(os.path.join(main, CLAUDE_LOCAL_SETTINGS))
    files: SettingsFiles = {}
    for name in [*names, CLAUDE_LOCAL_SETTINGS]:
        try:
            files[name] = FORMAT.parse(name, read_unless_masked(project.root, name))
        except GzError:
            # `_check_settings` reports it.
            files[name] = {}
    return files


def _check_settings(project: Project, files: SettingsFiles) -> Iterator[Finding]:
    sound = Finding("settings", "ok", "They are valid, and hooks are enabled.")
    yield from list(_settings_flaws(project, files)) or [sound]


def _settings_flaws(project: Project, files: SettingsFiles) -> Iterator[Finding]:
    """What makes Claude Code pass over a file's hooks, or over all hooks."""
    effect = "Claude Code then runs none of that file's hooks."
    for name in files:
        fix = f"Correct {name}."
        try:
            settings = FORMAT.parse(name, read_unless_masked(project.root, name))
            msgspec.convert(settings, _ClaudeSettings)
        except GzError as error:
            yield Finding("settings", "fault", f"{error.message} {effect}", fix)
        except msgspec.ValidationError as error:
            message = f"{name}: {error}. {effect}"
            has_ours = bool(FORMAT.registered(settings))
            yield Finding("settings", "fault" if has_ours else "warning", message, fix)
    # The strongest file that has the switch decides.
    setters = [name for name in files if "disableAllHooks" in files[name]]
    if setters and files[setters[-1]]["disableAllHooks"] is True:
        fix = f"Remove it from {setters[-1]}."
        yield Finding("settings", "fault", "disableAllHooks is true.", fix)


def _check_entry(found: FoundEntry) -> Finding | None:
    """A finding on an entry that Claude Code would not run as it should, or None."""
    program, title = found.project.program, found.hook.title
    if claude_plugin.is_call(found.ours.entry):
        message = f"{title} is registered as in 0.2.0, with no process behind it."
        return Finding("hooks", "warning", message, program.init())
    if flaw := _flaw(found):
        fix = f"{program.uninstall()} && {program.init()}"
        return Finding("hooks", "fault", f"{title} {flaw}.", fix)
    return None


def _flaw(found: FoundEntry) -> str | None:
    try:
        entry = msgspec.convert(found.ours.entry, _CommandEntry)
    except msgspec.ValidationError as error:
        return f"has an invalid entry: {error}"
    missed = found.matcher_flaw(found.hook.subjects)
    if missed:
        return missed
    if entry.condition:
        return "has an `if`, so it misses calls"
    if entry.background:
        return "is async, so its answer comes too late"
    return None


def _check_extras(project: Project, files: SettingsFiles) -> Iterator[Finding]:
    yield from _check_resident(project, files)
    yield from _check_skill(project, files)


def _check_resident(project: Project, files: SettingsFiles) -> Iterator[Finding]:
    """Try the server of the first file that has one, which is the one that loads."""
    init = project.program.init()
    is_shared_too = bool(FORMAT.registered(files[CLAUDE_SHARED_SETTINGS]))
    choices = {name: claude_plugin.choice_in(each) for name, each in files.items()}
    for name, settings in files.items():
        gates = FORMAT.entries_for(GATE, settings)
        if not (choices[name] and gates):
            continue
        if is_shared_too:
            both = f"The gate is resident, but {CLAUDE_SHARED_SETTINGS} starts it too."
            yield Finding("hooks", "warning", both, init)
        # An entry of 0.2.0's has had its own warning.
        if not claude_plugin.is_call(gates[0].entry):
            found = FoundEntry(project, GATE, gates[0], name)
            yield claude_plugin.check_server(found, settings, RESIDENT_HOOKS)
        return
    is_local = bool(FORMAT.registered(files[CLAUDE_LOCAL_SETTINGS]))
    is_undecided = is_local and False not in choices.values()
    if is_undecided and not _obstacle(project.root, shared=is_shared_too):
        message = (
            "The gate is not resident yet, so each call waits for Python to start."
        )
        yield Finding("hooks", "warning", message, init)


def _check_skill(project: Project, files: SettingsFiles) -> Iterator[Finding]:
    is_needed = any(FORMAT.entries_for(_APPROVE, each) for each in files.values())
    flaw = skill.flaw(project.root) if is_needed else None
    if flaw:
        message = f"{CLAUDE_APPROVAL.typed} does not work: {flaw}."
        yield Finding("hooks", "warning", message, project.program.init())
    elif is_needed and skill.is_outdated(read_file(project.root, CLAUDE_APPROVAL.file)):
        message = f"{CLAUDE_APPROVAL.file} is out of date, and may misdirect the model."
        yield Finding("hooks", "warning", message, project.program.init())


REGISTRATION = AgentRegistration(
    name="claude",
    file=CLAUDE_SHARED_SETTINGS,
    format=FORMAT,
    hooks=HOOKS,
    is_default=True,
    plan_extras=_plan_install,
    remove_extras=_plan_removal,
    settings_files=_read_settings,
    check_settings=_check_settings,
    check_entry=_check_entry,
    hook_environment=lambda project: {
        "CLAUDE_PROJECT_DIR": project.root,
        "CLAUDECODE": "1",
    },
    check_extras=_check_extras,
)
