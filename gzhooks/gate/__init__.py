"""Use cases that judge a write, a shell command or a commit."""
