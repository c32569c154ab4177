"""The three-step read, and the markers and index that it keeps. None has authority."""
