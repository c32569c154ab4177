#!/usr/bin/env python3
"""git, prepare-commit-msg: names the OBPI in a trailer, and refuses a waiver from an agent."""

from gzhooks.hosts.git.entry import main

main("trailer")
