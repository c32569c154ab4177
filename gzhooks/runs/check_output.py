"""Moved to `checks.py`."""

from gzhooks.runs.checks import drop_all_output, last_line

__all__ = ["drop_all_output", "last_line"]
