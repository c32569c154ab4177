"""Briefs and ADRs: where they are, and what they allow and ask for."""
