#!/usr/bin/env python3
"""After an agent's shell or MCP tool: reports changes that no run covers."""

from gzhooks.hosts.gate_process import watch

watch("claude")
