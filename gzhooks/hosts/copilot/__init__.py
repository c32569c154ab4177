"""GitHub Copilot CLI: its payloads, its answers, its hooks files and its trust."""
