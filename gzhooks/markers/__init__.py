"""Reads the active runs, and keeps the markers and the index that cache them.

If nothing has changed, a read uses the saved index (`index.py`). Otherwise `refresh.py`
reads the ledger's new lines, if it only grew, or else all of it. No cache has
authority.
"""
