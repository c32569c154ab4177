#!/usr/bin/env python3
"""git, pre-push: audits the commits that are being pushed."""

from gzhooks.cli.git_hook import main

main("push")
