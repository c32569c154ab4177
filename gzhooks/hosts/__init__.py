"""The programs that call our hooks.

Each has one folder here, and no rule of its own.
"""
