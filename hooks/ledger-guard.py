#!/usr/bin/env python3
"""git, before a commit: refuses a damaged or shortened ledger, and staged markers."""

from gzhooks.cli.git_hook import main

main("guard")
