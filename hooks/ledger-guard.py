#!/usr/bin/env python3
"""git, before a commit: refuses a damaged or shortened ledger, and staged markers."""

from gzhooks.hosts.git.entry import main

main("guard")
