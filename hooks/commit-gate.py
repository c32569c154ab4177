#!/usr/bin/env python3
"""git, pre-commit: refuses changes that no run covers. Its id is `pipeline-gate`."""

from gzhooks.cli.git_hook import main

main("gate")
