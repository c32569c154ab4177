"""How Copilot is recognised, and which of its files control the gate."""

from gzhooks.agents import Agent

HOOKS_FILE = ".github/hooks/gzhooks.json"
# One person's registration, in a folder that git is told to ignore.
LOCAL_HOOKS_FILE = ".github/hooks/gzhooks-local/hooks.json"
LOCAL_IGNORE_RULES = ".github/hooks/gzhooks-local/.gitignore"
# Weakest first.
SETTINGS_FILES = (
    ".github/copilot/settings.json",
    ".github/copilot/settings.local.json",
)

AGENT = Agent(
    name="copilot",
    variable="COPILOT_CLI",
    session_variable="COPILOT_AGENT_SESSION_ID",
    control_files=(HOOKS_FILE, LOCAL_HOOKS_FILE, *SETTINGS_FILES),
    self_ignored_files=(LOCAL_HOOKS_FILE, LOCAL_IGNORE_RULES),
    control_keys=dict.fromkeys(SETTINGS_FILES, ("hooks", "disableAllHooks")),
)
