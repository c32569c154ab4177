"""A ledger-backed pipeline gate for coding agents.

Its interfaces are commands, hooks and files.
"""

__version__ = "0.3.0"
