"""Widen a run's scope, in its brief and in the ledger. That reopens the run."""

import os

from gzhooks.cli.console import Parser
from gzhooks.cli.runs import ID_HELP, open_run, report, words
from gzhooks.project.locate import require_root
from gzhooks.runs.start import allow


def build_parser() -> Parser:
    parser = Parser("allow", __doc__)
    parser.add_argument(
        "paths",
        nargs="+",
        metavar="PATH",
        help="a path or a quoted glob, from the project root",
    )
    parser.add_argument(
        "--id", type=words, help=f"{ID_HELP}; by default, your active run"
    )
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    root = require_root()
    patterns = [_from_root(root, typed) for typed in args.paths]
    with_id = ("allow", *args.paths, "--id")
    with open_run(args.id, *with_id) as (session, obpi_id):
        return report(session, allow(session, obpi_id, patterns), args.json)


def _from_root(root: str, typed: str) -> str:
    """A shell completes names from the current folder, which may be a subfolder."""
    is_upwards = typed.startswith("../")
    is_at_root = os.path.lexists(os.path.join(root, typed))
    is_only_here = os.path.lexists(typed) and not is_at_root
    if is_upwards or is_only_here:
        return os.path.relpath(os.path.join(os.path.realpath("."), typed), root)
    return typed
