"""Print each signed attestation of an OBPI as a DSSE envelope, one a line."""

from gzhooks.cli.console import Parser, note, say_json
from gzhooks.cli.runs import ID_HELP
from gzhooks.ledger.fold import fold
from gzhooks.project.config import find_project
from gzhooks.runs.log import envelopes
from gzhooks.runs.lookup import full_id


def build_parser() -> Parser:
    parser = Parser("obpi export", __doc__)
    parser.add_argument("id", help=ID_HELP)
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    project = find_project()
    obpi_id = full_id(project, fold(project).state, args.id)
    found = envelopes(project, fold(project, {obpi_id}).history(obpi_id))
    if not found:
        note(f"{obpi_id} has no signed attestation.")
    if args.json:
        say_json({"obpi_id": obpi_id, "envelopes": found})
        return 0
    for envelope in found:
        say_json(envelope, indent=0)
    return 0
