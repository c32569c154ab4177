"""Print the JSON Schema of the seven pipeline events."""

from gzhooks.cli.console import Parser, say_json
from gzhooks.pipeline.events import json_schema


def build_parser() -> Parser:
    return Parser("ledger schema", __doc__)


def main(argv: list[str]) -> int:
    build_parser().parse_args(argv)
    say_json(json_schema())
    return 0
