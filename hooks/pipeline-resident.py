#!/usr/bin/env python3
"""Claude Code, as an MCP server: the gate and the watch, with no start-up."""

from gzhooks.hosts.claude.resident import serve

serve()
