"""Puts the hooks in place, takes them out, and checks that they work."""
