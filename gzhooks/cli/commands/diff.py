"""Show a run's change as a patch. For a completed run, show what was attested."""

import sys

from gzhooks.cli.console import Parser, note, say_json
from gzhooks.cli.patch import show_patch
from gzhooks.cli.runs import add_change_option, add_optional_id, open_run
from gzhooks.git.display import PatchDisplay
from gzhooks.git.versions import status_of
from gzhooks.review.patch import change_of


def build_parser() -> Parser:
    parser = Parser("diff", __doc__)
    add_optional_id(parser, "your active run, or else the last that you completed")
    parser.add_argument("--stat", action="store_true", help="show only a diffstat")
    add_change_option(parser)
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    with open_run(args.id, "diff", or_last=True) as (session, obpi_id):
        options = ["--stat"] if args.stat else []
        changes = change_of(session, obpi_id, args.change)
        if args.json:
            display = PatchDisplay(session.repository, changes)
            patch = display.text(*options).decode(errors="backslashreplace")
            changed = {path: status_of(changes[path]) for path in sorted(changes)}
            say_json({"obpi_id": obpi_id, "changed": changed, "patch": patch})
            return 0
        if not session.current(obpi_id).active:
            note(f"{obpi_id} has ended.")
        if not changes:
            note(f"{obpi_id} changes no file.")
        show_patch(session, changes, sys.stdout, *options)
        return 0
