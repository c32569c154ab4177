#!/usr/bin/env python3
"""Claude Code, when a person types /gz-done: shows the review, for them to attest."""

from gzhooks.shortcuts import import_msgspec

import_msgspec()

from gzhooks.hosts.claude.approve import main  # noqa: E402

raise SystemExit(main())
