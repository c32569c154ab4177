"""How Cursor is recognised, and which of its files control the gate."""

from gzhooks.agents import Agent

AGENT = Agent(
    name="cursor",
    variable="CURSOR_AGENT",
    session_variable=None,
    # The answer of a hook in this file outranks ours.
    control_files=(".cursor/hooks.json",),
)
