#!/usr/bin/env python3
"""When an agent's conversation starts: tells the model where the active runs stand."""

from gzhooks.hosts.starting import main

main("claude")
