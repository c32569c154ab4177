"""The commands that start, verify, send back and end a run, through a `Session`."""
