#!/usr/bin/env python3
"""Claude Code, after ExitPlanMode: gives the command that starts the OBPI that the plan names."""

from gzhooks.hosts.claude.router import main

raise SystemExit(main())
