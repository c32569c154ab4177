"""Reads what a shell command would do, without running it. The way in is `walk.effects`."""
