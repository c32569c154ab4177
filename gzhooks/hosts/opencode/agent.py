"""How OpenCode is recognised."""

from gzhooks.agents import Agent

# It also sets `AGENT`, but a name as common as that may be anybody's.
AGENT = Agent(
    name="opencode", variable="OPENCODE", session_variable=None, control_files=()
)
