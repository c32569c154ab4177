"""For a human: verify if need be, review the change, attest it, and commit.

At the question, y attests and commits, d shows the diff, a takes the other changed
files in, and e edits the message. Anything else stops.
"""

from gzhooks.cli.console import Parser, note
from gzhooks.cli.progress import ShowProgress
from gzhooks.cli.question import Question
from gzhooks.cli.runs import (
    add_base_option,
    add_optional_id,
    report,
    words,
)
from gzhooks.done.proposal import Proposal
from gzhooks.done.select import DoneRequest
from gzhooks.done.steps import Stopped, answer, open_for_done, propose
from gzhooks.project.config import find_project
from gzhooks.runs.session import Session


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
    # As in git, each -m is a paragraph.
    message = "\n\n".join(args.message) or None
    with open_for_done(find_project(), note, args.id) as (session, obpi_id):
        request = DoneRequest(obpi_id, message, args.all, args.base, args.afresh)
        return _finish(session, request, as_json=args.json)


def _finish(session: Session, request: DoneRequest, *, as_json: bool) -> int:
    question, progress = Question(session, as_json=as_json), ShowProgress()
    step = propose(session, request, progress)
    while isinstance(step, Proposal):
        step = answer(step, question.ask(step), progress)
    if isinstance(step, Stopped):
        raise step.refusal
    return report(session, step.recorded, as_json)
