#!/usr/bin/env python3
"""Claude Code, Stop: tells the person when a run is ready for their review."""

from gzhooks.hosts.claude.stop import main

main()
