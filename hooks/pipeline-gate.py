#!/usr/bin/env python3
"""Before an agent uses a tool: refuses writes that no run covers."""

from gzhooks.hosts.gate_process import main

main("claude")
