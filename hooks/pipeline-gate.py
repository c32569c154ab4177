#!/usr/bin/env python3
"""Claude Code, PreToolUse: refuses writes that no run covers."""

from gzhooks.hosts.gate_process import gate

gate()
