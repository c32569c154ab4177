"""Codex CLI: its payloads, its answers, its hooks file and its trust."""
