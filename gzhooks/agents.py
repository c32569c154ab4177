"""All that the layers below `hosts` know of coding agents.

Each agent's folder under `hosts/` has an `agent.py` that defines `AGENT`. They are
found by listing the folders, so no other file has to name a host.
"""

import os
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

# Any agent can name itself in this variable, whether or not it has a folder here.
ANY_AGENT_VARIABLE = "AI_AGENT"


class ApprovalCommand(NamedTuple):
    """What a person types in an agent's own prompt, in place of `gz done`."""

    typed: str
    # The project's file that gives the agent this command.
    file: str


class Agent(NamedTuple):
    # How events name it.
    name: str
    # Set in the environment of every command that the agent runs.
    variable: str
    session_variable: str | None
    # The project's files that can switch the gate off for this agent.
    control_files: tuple[str, ...]
    # Those of its files that belong to one person's machine, which git must ignore.
    local_files: tuple[str, ...] = ()
    # Its files in a folder that tells git to ignore it, which need no rule of ours.
    self_ignored_files: tuple[str, ...] = ()
    # For each control file that is a JSON object with other uses, the keys that matter.
    control_keys: Mapping[str, tuple[str, ...]] = {}
    # Whether an IDE sets `variable` in a person's own terminal too.
    ide_sets_variable: bool = False
    # More variables that the agent's commands have, and that such a terminal lacks.
    other_variables: tuple[str, ...] = ()
    approval: ApprovalCommand | None = None


def host_modules(name: str) -> list[ModuleType]:
    """The module with this name from each host that has one, in order of folder."""
    hosts = os.path.join(os.path.dirname(__file__), "hosts")
    return [
        import_module(f"gzhooks.hosts.{folder}.{name}")
        for folder in sorted(os.listdir(hosts))
        if os.path.isfile(os.path.join(hosts, folder, f"{name}.py"))
    ]


@cache
def known_agents() -> tuple[Agent, ...]:
    return tuple(module.AGENT for module in host_modules("agent"))


def local_files() -> list[str]:
    return [path for agent in known_agents() for path in agent.local_files]


def is_local(path: str) -> bool:
    """Whether the file is an agent's, and stays on one person's machine."""
    agents = known_agents()
    return any(path in (*each.local_files, *each.self_ignored_files) for each in agents)


def control_keys(path: str) -> tuple[str, ...]:
    """Empty if all of the control file matters."""
    agents = known_agents()
    return tuple(key for agent in agents for key in agent.control_keys.get(path, ()))


def agent_variables() -> list[str]:
    """The variables that tell a command that an agent runs it."""
    return [ANY_AGENT_VARIABLE, *(agent.variable for agent in known_agents())]


def running_agent() -> tuple[str | None, str | None]:
    """The name and the session of the agent that started this process, if one did."""
    for agent in known_agents():
        if os.environ.get(agent.variable) and not _is_a_persons_terminal(agent):
            return agent.name, _session(agent)
    name = os.environ.get(ANY_AGENT_VARIABLE)
    if not name:
        return None, None
    # A host may set only the common variable, and still give its session.
    sessions = filter(None, map(_session, known_agents()))
    return name, next(sessions, None)


def running_agents_approval() -> ApprovalCommand | None:
    name, _ = running_agent()
    approvals = (agent.approval for agent in known_agents() if agent.name == name)
    return next(approvals, None)


def act_as_the_person() -> None:
    """For a hook that a person called. git's hooks then take it for that person too."""
    names = [ANY_AGENT_VARIABLE]
    for agent in known_agents():
        names += [agent.variable, agent.session_variable or "", *agent.other_variables]
    for name in filter(None, names):
        os.environ.pop(name, None)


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
    """git and hook managers redirect a hook's streams, so those cannot tell."""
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
