"""Deliver pipeline events to the registered adapter, in order for each OBPI."""

from gzhooks.cli.console import Parser, answer, note
from gzhooks.config.load import find_project
from gzhooks.delivery.outbox import engine
from gzhooks.delivery.outbox.wording import describe, summary
from gzhooks.delivery.pipeline import DEFAULT_STATE, LedgerOutbox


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
    first = parser.add_mutually_exclusive_group()
    first.add_argument(
        "--requeue", metavar="EVENT_ID", help="first give a terminal event new attempts"
    )
    first.add_argument(
        "--skip", metavar="EVENT_ID", help="first give up on a terminal event"
    )
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)

    outbox = LedgerOutbox(find_project(), args.state)
    event_id = args.requeue or args.skip
    if event_id:
        note(describe(engine.requeue(outbox, event_id, skip=bool(args.skip))))
    reports = engine.drain(
        outbox, trust=args.trust, wait=args.wait, progress=lambda r: note(describe(r))
    )
    stuck = any(report.needs_a_person for report in reports)
    return answer(
        args.json,
        {"state": outbox.state, "deliveries": reports},
        summary(reports),
        int(stuck),
    )
