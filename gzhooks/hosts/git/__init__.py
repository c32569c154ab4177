"""git: the hooks that pre-commit and prek run, and their registration."""
