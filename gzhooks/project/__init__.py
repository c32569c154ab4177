"""A project: where it is, what its config says, and the files that set it up."""
