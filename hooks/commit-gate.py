#!/usr/bin/env python3
"""git, pre-commit: refuses changes that no run covers. Its id is `pipeline-gate`."""

from gzhooks.hosts.git.entry import main

main("gate")
