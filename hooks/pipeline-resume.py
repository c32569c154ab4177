#!/usr/bin/env python3
"""Claude Code, SessionStart: tells the model where the active runs stand."""

from gzhooks.hosts.claude.context import resume

raise SystemExit(resume())
