"""Finds what a reviewer should look at in a change, from its files' text alone."""
