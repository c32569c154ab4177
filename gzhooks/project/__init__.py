"""A project: where it is, what its config says, and where it keeps its files."""
