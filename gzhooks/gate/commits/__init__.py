"""The rules for a commit, which the git hooks apply to the staged files and the audit to history."""
