#!/usr/bin/env python3
"""git, pre-push: audits the commits that are being pushed."""

from gzhooks.hosts.git.entry import main

main("push")
