"""The use cases that move a run. Each works through a `Session`."""
