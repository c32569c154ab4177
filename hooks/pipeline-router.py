#!/usr/bin/env python3
"""Claude Code, after ExitPlanMode: says how to start each OBPI that the plan names."""

from gzhooks.hosts.claude.router import main

main()
