"""Gemini CLI: its payloads, its answers, its settings and its trust."""
