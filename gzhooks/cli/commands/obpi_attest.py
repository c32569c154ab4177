"""Give a human's word on the evidence. It refuses under an agent."""

from gzhooks.cli.console import Parser
from gzhooks.cli.runs import ID_HELP, open_obpi, report, words
from gzhooks.runs.ceremony import attest
from gzhooks.runs.workspace import open_workspace


def build_parser() -> Parser:
    parser = Parser("obpi attest", __doc__)
    parser.add_argument("id", help=ID_HELP)
    parser.add_argument(
        "--attestor", required=True, type=words, metavar="NAME", help="who attests"
    )
    parser.add_argument("--text", required=True, type=words, help="what they attest")
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    session, obpi_id = open_obpi(args.id)
    with open_workspace(session) as workspace:
        recorded = attest(workspace, obpi_id, args.attestor, args.text)
    return report(session, recorded, args.json)
