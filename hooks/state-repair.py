#!/usr/bin/env python3
"""git, after a checkout, merge or rewrite: creates markers, and reports conflicts."""

from gzhooks.hosts.git.entry import main

main("repair")
