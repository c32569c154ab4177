"""The tools that run a team's git hooks from files that are committed."""
