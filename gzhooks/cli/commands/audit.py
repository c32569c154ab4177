"""Apply the commit checks to a range, so that CI catches what skipped the hooks."""

from gzhooks.audit.history import Demands, audit
from gzhooks.cli.console import Parser, answer
from gzhooks.cli.ranges import (
    add_range,
    add_signing_options,
    resolve_range,
    signers_demanded,
)


def build_parser() -> Parser:
    parser = Parser("audit", __doc__)
    add_range(parser)
    parser.add_argument(
        "--require-complete",
        action="store_true",
        help="demand a completed run for each guarded change",
    )
    add_signing_options(parser)
    return parser


def main(argv: list[str]) -> int:
    parser = build_parser()
    args = parser.parse_args(argv)
    signers = signers_demanded(parser, args)
    demands = Demands(args.require_complete or signers > 0, signers)
    folder, tip, bases = resolve_range(parser, args.range)
    base = next(iter(bases), None)
    report = audit(folder, tip, bases, base=base, demands=demands)
    return answer(args.json, report, str(report), 1 if report.problems else 0)
