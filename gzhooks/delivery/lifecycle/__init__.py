"""Use cases for a plan's lifecycle events."""
