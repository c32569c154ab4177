#!/usr/bin/env python3
"""Claude Code, after ExitPlanMode: says how to start each OBPI that the plan names."""

from gzhooks.shortcuts import import_msgspec

import_msgspec()

from gzhooks.hosts.claude.router import main  # noqa: E402

main()
