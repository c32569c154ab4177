"""Describe a range of commits in Markdown, for the reviewer of a pull request."""

from gzhooks.audit.report import report_on
from gzhooks.cli.console import Parser, answer
from gzhooks.cli.markdown import as_markdown
from gzhooks.cli.ranges import (
    add_range,
    add_signing_options,
    resolve_range,
    signers_demanded,
)


def build_parser() -> Parser:
    parser = Parser("report", __doc__)
    add_range(parser)
    add_signing_options(parser)
    parser.add_argument(
        "--output", action="store_true", help="add each check's last line of output"
    )
    return parser


def main(argv: list[str]) -> int:
    parser = build_parser()
    args = parser.parse_args(argv)
    signers = signers_demanded(parser, args)
    report = report_on(
        *resolve_range(parser, args.range), signers, with_output=args.output
    )
    return answer(args.json, report, as_markdown(report))
