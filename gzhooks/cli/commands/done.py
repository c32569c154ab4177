"""For a human: verify if need be, show the evidence, ask, attest, and commit."""

import sys
from functools import partial

from gzhooks.cli.console import Parser, note, say
from gzhooks.cli.progress import ShowProgress
from gzhooks.cli.runs import ID_HELP, describe_review, open_session, report
from gzhooks.runs.evidence import Review
from gzhooks.runs.finish import finish, own_run
from gzhooks.runs.lookup import full_id


def main(argv: list[str]) -> int:
    parser = Parser("done", __doc__)
    parser.add_argument("id", nargs="?", help=f"{ID_HELP}; by default, your active run")
    args = parser.parse_args(argv)
    session = open_session()
    if args.id:
        obpi_id = full_id(session.project, session.state, args.id)
    else:
        obpi_id = own_run(session)
    confirm = partial(_confirm, as_json=args.json)
    recorded = finish(session, obpi_id, confirm, ShowProgress())
    return report(session.project, recorded, args.json)


def _confirm(review: Review, question: str, *, as_json: bool) -> bool:
    show = note if as_json else say
    show("\n".join(describe_review(review)))
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    reply = sys.stdin.readline().strip()
    if not sys.stdin.isatty():
        note(reply)  # No terminal has echoed it.
    return reply.lower() in ("y", "yes")
