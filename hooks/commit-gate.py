#!/usr/bin/env python3
"""git, pre-commit: refuses staged changes that no run covers. Its hook id is `pipeline-gate`."""

from gzhooks.hosts.git.entry import main

main("gate")
