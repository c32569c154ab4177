#!/usr/bin/env python3
"""git, after a checkout, merge or rewrite: creates markers, and reports conflicts."""

from gzhooks.cli.git_hook import main

main("repair")
