"""Register the program that receives this project's events, trust it, or show it."""

import argparse
import os

from msgspec import Struct

from gzhooks.cli.console import Parser, answer
from gzhooks.delivery.outbox import registration
from gzhooks.delivery.outbox.registration import (
    DEFAULT_TIMEOUT_MS,
    EVENTS,
    MAX_TIMEOUT_MS,
    Adapter,
    Registration,
)
from gzhooks.hints import Hint
from gzhooks.project.layout import program_in


class _Listed(Struct):
    path: str
    argv: tuple[str, ...]
    events: tuple[str, ...]
    timeout_ms: int
    adapter_contract: int
    trusted: bool


def main(argv: list[str]) -> int:
    # Everything after `--` is the adapter's, whatever it looks like.
    split = argv.index("--") if "--" in argv else len(argv)
    parser, command = build_parser(), tuple(argv[split + 1 :])
    args = parser.parse_args(argv[:split])
    has_options = command or args.event or args.timeout_ms or args.replace
    if args.action != "add" and has_options:
        parser.error(f"{args.action} takes no command and none of add's options")
    root = registration.find_root(os.getcwd())
    is_registered = os.path.exists(os.path.join(root, registration.FILE))
    if args.action == "add":
        wanted = _registration(parser, args, command)
        adapter = registration.add(root, wanted, replace=args.replace)
    elif args.action == "list" and not is_registered:
        hint = Hint("To register one:", program_in(root).add_adapter())
        text = f"No adapter is registered. {hint}"
        return answer(args.json, {"adapters": []}, text)
    else:
        adapter = registration.load(root)
    if args.action == "trust":
        registration.trust(adapter)
    return _show(adapter, args.json)


def build_parser() -> Parser:
    parser = Parser("adapter", __doc__)
    parser.usage = "%(prog)s add [OPTIONS] -- COMMAND...\n       %(prog)s trust | list"
    parser.add_argument("action", choices=["add", "trust", "list"])
    text = f"repeatable; default: all of {', '.join(EVENTS)}"
    parser.add_argument(
        "--event", action="append", choices=EVENTS, metavar="TYPE", help=text
    )
    parser.add_argument(
        "--timeout-ms", type=int, metavar="N", help=f"default: {DEFAULT_TIMEOUT_MS}"
    )
    parser.add_argument(
        "--replace", action="store_true", help="overwrite another registration"
    )
    return parser


def _registration(
    parser: Parser, args: argparse.Namespace, command: tuple[str, ...]
) -> Registration:
    if not command or "" in command:
        parser.error("put the adapter's command after --, with no empty word")
    timeout_ms = DEFAULT_TIMEOUT_MS if args.timeout_ms is None else args.timeout_ms
    if not 1 <= timeout_ms <= MAX_TIMEOUT_MS:
        parser.error(f"--timeout-ms must be from 1 to {MAX_TIMEOUT_MS}")
    events = tuple(name for name in EVENTS if name in (args.event or EVENTS))
    return Registration(
        schema=1, adapter_contract=2, argv=command, events=events, timeout_ms=timeout_ms
    )


def _show(adapter: Adapter, as_json: bool) -> int:
    known, trusted = adapter.registration, registration.is_trusted(adapter)
    path = os.path.join(adapter.root, registration.FILE)
    listed = _Listed(
        path,
        known.argv,
        known.events,
        known.timeout_ms,
        known.adapter_contract,
        trusted,
    )
    events = "all" if set(known.events) == set(EVENTS) else ", ".join(known.events)
    trust = "yes"
    if not trusted:
        trust = f"no; if it is safe to run: {program_in(adapter.root).trust_adapter()}"
    text = (
        f"{adapter.command}\n"
        f"  file      {path}\n"
        f"  events    {events}\n"
        f"  time-out  {adapter.timeout:g} s\n"
        f"  trusted   {trust}"
    )
    return answer(as_json, {"adapters": [listed]}, text)
