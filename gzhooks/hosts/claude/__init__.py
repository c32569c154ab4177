"""Claude Code: its payloads, its answers, and the settings that register our hooks."""
