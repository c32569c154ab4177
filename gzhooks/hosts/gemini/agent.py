"""How Gemini is recognised, and which of its files control the gate."""

from gzhooks.agents import Agent

SETTINGS_FILE = ".gemini/settings.json"

AGENT = Agent(
    name="gemini",
    variable="GEMINI_CLI",
    session_variable=None,
    control_files=(SETTINGS_FILE,),
    control_keys={SETTINGS_FILE: ("hooks", "hooksConfig")},
)
