"""For a human: verify if need be, show the evidence, ask, attest, and commit."""

import sys
from functools import partial

from gzhooks.cli.console import Parser, note, say
from gzhooks.cli.progress import ShowProgress
from gzhooks.cli.review import describe_review
from gzhooks.cli.runs import ID_HELP, add_base_option, open_session, report
from gzhooks.runs.finish import finish
from gzhooks.runs.lookup import full_id
from gzhooks.runs.review import Review


def main(argv: list[str]) -> int:
    parser = Parser("done", __doc__)
    parser.add_argument("id", nargs="?", help=f"{ID_HELP}; by default, your active run")
    add_base_option(parser)
    args = parser.parse_args(argv)
    session = open_session()
    obpi_id = None
    if args.id:
        obpi_id = full_id(session.project, session.state, args.id)
    confirm = partial(_confirm, as_json=args.json)
    recorded = finish(session, obpi_id, confirm, ShowProgress(), args.base)
    return report(session.project, recorded, args.json)


def _confirm(review: Review, question: str, *, as_json: bool) -> bool:
    show = note if as_json else say
    show("\n".join(describe_review(review)))
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    reply = sys.stdin.readline().strip()
    if not sys.stdin.isatty():
        note(reply)  # No terminal has echoed it.
    return reply.lower() in ("y", "yes")
