"""Cursor. It has no registration of its own, since it runs Claude Code's hooks."""
