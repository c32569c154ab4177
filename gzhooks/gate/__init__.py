"""Judges what an agent is about to do. The way in is `judge.judge`."""
