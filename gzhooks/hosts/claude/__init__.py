"""Claude Code's side: hook payloads in, decisions out, and the settings that register the hooks."""
