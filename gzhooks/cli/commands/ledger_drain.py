"""Deliver pipeline events to the registered adapter, in order for each OBPI."""

from gzhooks.cli.console import Parser, answer, note
from gzhooks.delivery.outbox import engine
from gzhooks.delivery.outbox.requeue import requeue
from gzhooks.delivery.outbox.wording import describe, summary
from gzhooks.delivery.pipeline import DEFAULT_STATE, LedgerOutbox
from gzhooks.project.config import find_project
from gzhooks.text import listed


def build_parser() -> Parser:
    parser = Parser("ledger drain", __doc__)
    parser.add_argument(
        "--state",
        metavar="FILE",
        help=f"what has been delivered; default: {DEFAULT_STATE}",
    )
    parser.add_argument("--wait", action="store_true", help="stay through the back-off")
    parser.add_argument(
        "--trust",
        action="store_true",
        help="run an untrusted adapter this once, for CI",
    )
    parser.add_argument(
        "--requeue",
        action="append",
        default=[],
        metavar="EVENT_ID",
        help="first give a terminal event, or `all`, new attempts; repeatable",
    )
    parser.add_argument(
        "--skip",
        action="append",
        default=[],
        metavar="EVENT_ID",
        help="first give up on a terminal event, or on `all`; repeatable",
    )
    return parser


def main(argv: list[str]) -> int:
    parser = build_parser()
    args = parser.parse_args(argv)
    # An empty value names nothing, so that a CI job can pass on an optional input.
    retry = [word for word in args.requeue if word]
    skip = [word for word in args.skip if word]
    in_both = sorted(set(retry) & set(skip))
    if in_both:
        parser.error(f"give {listed(in_both)} to --requeue or to --skip, not to both")

    outbox = LedgerOutbox(find_project(), args.state)
    if retry or skip:
        for report in requeue(outbox, retry=retry, skip=skip):
            note(describe(report))
    reports = engine.drain(
        outbox, trust=args.trust, wait=args.wait, progress=lambda r: note(describe(r))
    )
    stuck = any(report.needs_a_person for report in reports)
    return answer(
        args.json,
        {"state": outbox.state, "deliveries": reports},
        summary(outbox, reports),
        int(stuck),
    )
