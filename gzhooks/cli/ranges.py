"""A range of commits, as typed on the command line."""

import os
from argparse import Namespace
from typing import NamedTuple

from gzhooks.cli.console import Parser
from gzhooks.errors import GzError
from gzhooks.git.objects import unknown_commit
from gzhooks.git.run import git_folder, git_line


class TypedRange(NamedTuple):
    # The top of the work tree, or the bare repository.
    folder: str
    tip: str
    # One commit, or none for a whole history.
    bases: list[str]


def add_range(parser: Parser) -> None:
    text = "the commits; HEAD alone is its whole history"
    parser.add_argument("range", metavar="BASE..HEAD", help=text)


def add_signing_options(parser: Parser) -> None:
    parser.add_argument(
        "--require-signed",
        action="store_true",
        help="demand, for each guarded change, a signature that BASE trusts",
    )
    parser.add_argument(
        "--signers", type=int, metavar="N", help="demand that of N people (default 1)"
    )


def signers_demanded(parser: Parser, args: Namespace) -> int:
    """0 if no signature is demanded. `--signers` alone demands them too."""
    if args.signers is None and not args.require_signed:
        return 0
    if args.signers is not None and args.signers < 1:
        parser.error("--signers is 1 or more")
    if ".." not in args.range:
        parser.error(
            "signatures are trusted by BASE, so give a range such as main..HEAD"
        )
    return int(args.signers or 1)


def resolve_range(parser: Parser, typed: str) -> TypedRange:
    if "..." in typed:
        parser.error("a range has two dots, as in main..HEAD")
    if git_folder(".") is None:
        message = f"{os.getcwd()} is not in a git repository."
        raise GzError("NO_REPOSITORY", message, "Run this in a clone.")
    *bases, tip = (_commit(name or "HEAD") for name in typed.split("..", 1))
    top = git_line(".", "rev-parse", "--show-toplevel") or os.getcwd()
    return TypedRange(top, tip, bases)


def _commit(name: str) -> str:
    verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
    found = git_line(".", *verify, name + "^{commit}")
    if found is None:
        raise unknown_commit(".", name)
    return found
