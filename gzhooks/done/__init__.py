"""Finishes a run: a proposal for a human, their answer, and the commit."""
