"""Judges commits: the staged one for the git hooks, and a range for `gz audit`."""
