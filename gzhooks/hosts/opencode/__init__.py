"""OpenCode. It has no command hooks, so only git's hooks and `gz` know of it."""
