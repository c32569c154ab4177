"""How Codex is recognised, and which of its files control the gate."""

from gzhooks.agents import Agent

HOOKS_FILE = ".codex/hooks.json"
CONFIG_FILE = ".codex/config.toml"

AGENT = Agent(
    name="codex",
    variable="CODEX_THREAD_ID",
    session_variable="CODEX_SESSION_ID",
    control_files=(HOOKS_FILE, CONFIG_FILE),
)
