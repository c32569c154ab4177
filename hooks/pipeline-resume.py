#!/usr/bin/env python3
"""When an agent's conversation starts: tells the model of the active runs."""

from gzhooks.shortcuts import import_msgspec

import_msgspec()

from gzhooks.hosts.starting import main  # noqa: E402

main("claude")
