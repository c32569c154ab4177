"""Reads the active runs, and keeps the markers and the index that cache them.

A read takes the first of three steps that applies: the index, if nothing has changed;
the ledger's new lines, if it only grew; or the whole ledger. No cache has authority.
"""
