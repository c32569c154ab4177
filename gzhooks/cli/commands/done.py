"""For a human: verify if need be, review the change, attest it, and commit.

At the question, y attests and commits, d shows the diff, a takes the other changed
files in, and e edits the message. Anything else stops.
"""

from gzhooks.cli.console import Parser
from gzhooks.cli.progress import ShowProgress
from gzhooks.cli.question import Question
from gzhooks.cli.runs import (
    add_base_option,
    add_optional_id,
    open_run,
    open_session,
    report,
    words,
)
from gzhooks.runs.finish import FinishRequest, finish
from gzhooks.runs.workspace import open_workspace


def build_parser() -> Parser:
    parser = Parser("done", __doc__)
    add_optional_id(parser)
    parser.add_argument(
        "-m",
        "--message",
        action="append",
        default=[],
        type=words,
        help="the commit message; with no run, make one of your changed files",
    )
    parser.add_argument(
        "--all", action="store_true", help="take the other changed files in too"
    )
    add_base_option(parser)
    parser.add_argument(
        "--afresh",
        action="store_true",
        help="with --base: attest all that differs, even what is accounted for",
    )
    return parser


def main(argv: list[str]) -> int:
    parser = build_parser()
    args = parser.parse_args(argv)
    if args.afresh and (args.id or not args.base):
        parser.error("--afresh needs --base, and takes no ID")
    obpi_id = None
    if args.id:
        session, obpi_id = open_run(args.id, "done")
    else:
        session = open_session()
    # As in git, each -m is a paragraph.
    message = "\n\n".join(args.message) or None
    request = FinishRequest(obpi_id, message, args.all, args.base, args.afresh)
    with open_workspace(session) as workspace:
        ask = Question(workspace, as_json=args.json)
        recorded = finish(workspace, request, ask, ShowProgress())
    return report(session, recorded, args.json)
