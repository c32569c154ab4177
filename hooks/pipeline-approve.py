#!/usr/bin/env python3
"""Claude Code, when a person types /gz-done: shows the review, for them to attest."""

from gzhooks.hosts.claude.approve import main

raise SystemExit(main())
