"""The coding agents that we know: how to tell that one is running, and its files.

This is all that the layers below `hosts` know of them.
"""

import os
from collections.abc import Mapping
from typing import NamedTuple

# Any agent can name itself in this variable, whether or not it is in the table.
ANY_AGENT_VARIABLE = "AI_AGENT"

CLAUDE_LOCAL_SETTINGS = ".claude/settings.local.json"
CLAUDE_SHARED_SETTINGS = ".claude/settings.json"
# A folder that Claude Code takes for a marketplace, whose one plugin is our server.
CLAUDE_PLUGIN_FOLDER = ".claude/gzhooks"
CLAUDE_PLUGIN_MANIFEST = f"{CLAUDE_PLUGIN_FOLDER}/.claude-plugin/marketplace.json"
CLAUDE_PLUGIN_IGNORE_RULES = f"{CLAUDE_PLUGIN_FOLDER}/.gitignore"
CLAUDE_SKILL_NAME = "gz-done"
CLAUDE_SKILL = f".claude/skills/{CLAUDE_SKILL_NAME}/SKILL.md"
CLAUDE_SKILL_IGNORE_RULES = f".claude/skills/{CLAUDE_SKILL_NAME}/.gitignore"

CODEX_HOOKS = ".codex/hooks.json"
CODEX_CONFIG = ".codex/config.toml"

COPILOT_HOOKS = ".github/hooks/gzhooks.json"
# One person's registration from 0.2.0, which `gz init` and `gz uninstall` remove.
COPILOT_LOCAL_HOOKS = ".github/hooks/gzhooks-local/hooks.json"
COPILOT_LOCAL_IGNORE_RULES = ".github/hooks/gzhooks-local/.gitignore"
# Weakest first.
COPILOT_SETTINGS = (
    ".github/copilot/settings.json",
    ".github/copilot/settings.local.json",
)

GEMINI_SETTINGS = ".gemini/settings.json"


class ApprovalCommand(NamedTuple):
    """The command that a person types in an agent's prompt, in place of `gz done`."""

    typed: str
    # The project's file that gives the agent this command.
    file: str


class Agent(NamedTuple):
    """One coding agent's variables, and its files in a project."""

    # How events name it.
    name: str
    # Set in the environment of every command that the agent runs.
    variable: str
    session_variable: str | None = None
    # The project's files that can switch the gate off for this agent.
    control_files: tuple[str, ...] = ()
    # Those of its files that belong to one person's machine, which git must ignore.
    local_files: tuple[str, ...] = ()
    # Its files in a folder that tells git to ignore it, which need no rule of ours.
    self_ignored_files: tuple[str, ...] = ()
    # Those of such folders that get a rule anyway, since formatters read only the
    # ignore files at the top.
    generated_folders: tuple[str, ...] = ()
    # For each control file that is a JSON object with other uses, the keys that matter.
    control_keys: Mapping[str, tuple[str, ...]] = {}
    # Whether an IDE sets `variable` in a person's own terminal too.
    ide_sets_variable: bool = False
    # More variables that the agent's commands have, and that such a terminal lacks.
    other_variables: tuple[str, ...] = ()
    approval: ApprovalCommand | None = None
    # Set when it runs in its maker's cloud, where no person has a terminal.
    cloud_variables: tuple[str, ...] = ()
    # The paths in its working folder that its sandbox never lets a command create.
    protected_paths: tuple[str, ...] = ()


_CLAUDE_HOOK_KEYS = (
    "hooks",
    "disableAllHooks",
    "env",
    "enabledPlugins",
    "extraKnownMarketplaces",
)
_CLAUDE_PROTECTED_PATHS = (
    ".bash_profile",
    ".bashrc",
    ".claude/agents",
    ".claude/commands",
    ".claude/hooks",
    ".claude/launch.json",
    ".claude/loop.md",
    ".claude/output-styles",
    ".claude/routines",
    ".claude/scheduled_tasks.json",
    ".claude/skills",
    ".claude/workflows",
    ".gitconfig",
    ".gitmodules",
    ".idea",
    ".mcp.json",
    ".profile",
    ".ripgreprc",
    ".vscode",
    ".zprofile",
    ".zshrc",
    CLAUDE_LOCAL_SETTINGS,
    CLAUDE_SHARED_SETTINGS,
)

CLAUDE_APPROVAL = ApprovalCommand(f"/{CLAUDE_SKILL_NAME}", CLAUDE_SKILL)
CLAUDE = Agent(
    name="claude-code",
    variable="CLAUDECODE",
    session_variable="CLAUDE_CODE_SESSION_ID",
    control_files=(
        CLAUDE_LOCAL_SETTINGS,
        CLAUDE_SHARED_SETTINGS,
        CLAUDE_PLUGIN_MANIFEST,
        CLAUDE_SKILL,
    ),
    local_files=(CLAUDE_LOCAL_SETTINGS,),
    self_ignored_files=(
        CLAUDE_PLUGIN_MANIFEST,
        CLAUDE_PLUGIN_IGNORE_RULES,
        CLAUDE_SKILL,
        CLAUDE_SKILL_IGNORE_RULES,
    ),
    generated_folders=(f"{CLAUDE_PLUGIN_FOLDER}/",),
    control_keys=dict.fromkeys(
        (CLAUDE_LOCAL_SETTINGS, CLAUDE_SHARED_SETTINGS), _CLAUDE_HOOK_KEYS
    ),
    ide_sets_variable=True,
    other_variables=("CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT"),
    approval=CLAUDE_APPROVAL,
    cloud_variables=("CLAUDE_CODE_REMOTE",),
    protected_paths=_CLAUDE_PROTECTED_PATHS,
)
GEMINI = Agent(
    name="gemini",
    variable="GEMINI_CLI",
    control_files=(GEMINI_SETTINGS,),
    control_keys={GEMINI_SETTINGS: ("hooks", "hooksConfig")},
)
# If the variables of several are set, the first is taken to be running.
AGENTS = (
    CLAUDE,
    Agent("codex", "CODEX_THREAD_ID", "CODEX_SESSION_ID", (CODEX_HOOKS, CODEX_CONFIG)),
    Agent(
        name="copilot",
        variable="COPILOT_CLI",
        session_variable="COPILOT_AGENT_SESSION_ID",
        control_files=(COPILOT_HOOKS, *COPILOT_SETTINGS),
        self_ignored_files=(COPILOT_LOCAL_HOOKS, COPILOT_LOCAL_IGNORE_RULES),
        control_keys=dict.fromkeys(COPILOT_SETTINGS, ("hooks", "disableAllHooks")),
        # Its hooks have the first, and its commands the second.
        cloud_variables=("COPILOT_AGENT_PROMPT", "COPILOT_AGENT_ACTION"),
    ),
    # The answer of a hook in this file outranks ours.
    Agent("cursor", "CURSOR_AGENT", control_files=(".cursor/hooks.json",)),
    GEMINI,
    # It has no command hooks. It also sets `AGENT`, but that name may be anybody's.
    Agent("opencode", "OPENCODE"),
)


def local_files() -> list[str]:
    """The agents' files that `.gitignore` must name."""
    return [path for agent in AGENTS for path in agent.local_files]


def is_local(path: str) -> bool:
    """Whether the file is an agent's, and stays on one person's machine."""
    return any(path in (*each.local_files, *each.self_ignored_files) for each in AGENTS)


def control_keys(path: str) -> tuple[str, ...]:
    """The keys that matter in a control file. Empty if all of it does."""
    return tuple(key for agent in AGENTS for key in agent.control_keys.get(path, ()))


def is_protected_by_a_sandbox(path: str) -> bool:
    """Whether the path ends in one that an agent's sandbox always protects."""
    endings = tuple(f"/{each}" for agent in AGENTS for each in agent.protected_paths)
    return f"/{path}".endswith(endings)


def agent_variables() -> list[str]:
    """The variables that tell a command that an agent runs it."""
    names = [ANY_AGENT_VARIABLE]
    for agent in AGENTS:
        names += [agent.variable, *agent.cloud_variables]
    return names


def running_agent() -> tuple[str | None, str | None]:
    """The name and the session of the agent that started this process, if one did."""
    for agent in AGENTS:
        is_here = os.environ.get(agent.variable) and not _is_a_persons_terminal(agent)
        if is_here or is_in_the_cloud(agent):
            return agent.name, _session(agent)
    name = os.environ.get(ANY_AGENT_VARIABLE)
    if not name:
        return None, None
    # A host may set only the common variable, and still give its session.
    sessions = filter(None, map(_session, AGENTS))
    return name, next(sessions, None)


def running_agents_approval() -> ApprovalCommand | None:
    """The running agent's own command for `gz done`, if it has one."""
    name, _ = running_agent()
    approvals = (agent.approval for agent in AGENTS if agent.name == name)
    return next(approvals, None)


def act_as_the_person() -> None:
    """Drop every agent's variables, so that we and git's hooks act for the person."""
    names = agent_variables()
    for agent in AGENTS:
        names += [agent.session_variable or "", *agent.other_variables]
    for name in filter(None, names):
        os.environ.pop(name, None)


def is_in_the_cloud(*agents: Agent) -> bool:
    """Whether one of these agents runs this process in its maker's cloud."""
    names = (name for agent in agents for name in agent.cloud_variables)
    values = (os.environ.get(name, "") for name in names)
    return any(value not in ("", "0", "false") for value in values)


def _is_a_persons_terminal(agent: Agent) -> bool:
    """Whether the agent's variable comes from an IDE, and not from the agent."""
    if not agent.ide_sets_variable:
        return False
    # An agent can give its command a terminal, so any other sign of it decides.
    signs = (ANY_AGENT_VARIABLE, *agent.other_variables)
    if _session(agent) or any(map(os.environ.get, signs)):
        return False
    return _has_controlling_terminal()


def _has_controlling_terminal() -> bool:
    """Whether the process has a terminal, wherever a hook's streams were redirected."""
    try:
        descriptor = os.open(os.ctermid(), os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return False
    # A sandbox may have put another file, such as /dev/null, in the device's place.
    is_terminal = os.isatty(descriptor)
    os.close(descriptor)
    return is_terminal


def _session(agent: Agent) -> str | None:
    if agent.session_variable is None:
        return None
    return os.environ.get(agent.session_variable) or None
