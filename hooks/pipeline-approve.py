#!/usr/bin/env python3
"""Claude Code, when a person types /gz-done: shows the review, and takes their word."""

from gzhooks.hosts.claude.approve import main

raise SystemExit(main())
