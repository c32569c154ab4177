"""Apply the commit checks to a range, so that CI catches what skipped the hooks."""

import os

from gzhooks.audit.history import audit
from gzhooks.cli.console import Parser, answer
from gzhooks.errors import GzError
from gzhooks.git.objects import unknown_commit
from gzhooks.git.run import git_line


def main(argv: list[str]) -> int:
    parser = Parser("audit", __doc__)
    parser.add_argument(
        "range",
        metavar="BASE..HEAD",
        help="the commits; HEAD alone is its whole history",
    )
    parser.add_argument(
        "--require-complete",
        action="store_true",
        help="demand a completed run for each guarded change",
    )
    args = parser.parse_args(argv)
    if "..." in args.range:
        parser.error("a range has two dots, as in main..HEAD")
    if git_line(".", "rev-parse", "--git-dir") is None:
        raise GzError(
            "NO_REPOSITORY",
            f"{os.getcwd()} is not in a git repository.",
            "Run this in a clone.",
        )
    *bases, tip = (_commit(name or "HEAD") for name in args.range.split("..", 1))
    top = git_line(".", "rev-parse", "--show-toplevel") or os.getcwd()
    report = audit(
        top,
        tip,
        bases,
        base=next(iter(bases), None),
        require_complete=args.require_complete,
    )
    return answer(args.json, report, str(report), 1 if report.problems else 0)


def _commit(name: str) -> str:
    verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
    found = git_line(".", *verify, name + "^{commit}")
    if found is None:
        raise unknown_commit(".", name)
    return found
