"""Moved to `steps.py`."""

from gzhooks.done.steps import Proposal, Seen, describe_commit, describe_signing

__all__ = ["Proposal", "Seen", "describe_commit", "describe_signing"]
