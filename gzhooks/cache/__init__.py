"""Markers and the index. Nothing here has authority."""
