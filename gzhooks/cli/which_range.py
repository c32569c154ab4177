"""Reads the range of commits that `gz audit`, `gz report` and `gz flags` are given."""

import os

from gzhooks.cli.console import Arguments
from gzhooks.errors import GzError
from gzhooks.git.objects import unknown_commit
from gzhooks.git.run import commit_named, git_folder, git_line


def resolve_range(args: Arguments, typed: str) -> tuple[str, str, list[str]]:
    """Return the repository's top, the range's tip, and its base if it has one."""
    if "..." in typed:
        args.parser.error("a range has two dots, as in main..HEAD")
    top = repository_top()
    *bases, tip = (_commit(name or "HEAD") for name in typed.split("..", 1))
    return top, tip, bases


def repository_top() -> str:
    """Return the top of the repository here, or its own folder if it is bare."""
    if git_folder(".") is None:
        message = f"{os.getcwd()} is not in a git repository."
        raise GzError("NO_REPOSITORY", message, "Run this in a clone.")
    return git_line(".", "rev-parse", "--show-toplevel") or os.getcwd()


def _commit(name: str) -> str:
    found = commit_named(".", name)
    if found is None:
        raise unknown_commit(".", name)
    return found
