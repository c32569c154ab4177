#!/usr/bin/env python3
"""git, prepare-commit-msg: adds the OBPI trailer, and refuses an agent's waiver."""

from gzhooks.cli.git_hook import main

main("trailer")
