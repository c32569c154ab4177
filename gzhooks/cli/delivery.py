"""`gz adapter` and `gz ledger drain`: register an adapter, and deliver events to it."""

import os

from gzhooks.cli.console import Arguments, answer, note
from gzhooks.delivery import adapters
from gzhooks.delivery.adapters import (
    DEFAULT_TIMEOUT_MS,
    EVENTS,
    MAX_TIMEOUT_MS,
    Adapter,
    Registration,
)
from gzhooks.delivery.ledger_outbox import DEFAULT_STATE, LedgerOutbox
from gzhooks.delivery.outbox import describe, drain, requeue, summary
from gzhooks.hints import Hint
from gzhooks.project.config import find_project
from gzhooks.project.layout import program_in
from gzhooks.text import listed

# The rest of these options' keywords, which the table of commands cannot import.
KEYWORDS = {
    "--event": {
        "choices": EVENTS,
        "help": f"repeatable; default: all of {', '.join(EVENTS)}",
    },
    "--timeout-ms": {"help": f"default: {DEFAULT_TIMEOUT_MS}"},
    "--state": {"help": f"what has been delivered; default: {DEFAULT_STATE}"},
}


def cmd_adapter(args: Arguments) -> int:
    has_options = args.rest or args.event or args.timeout_ms or args.replace
    if args.action != "add" and has_options:
        args.parser.error(f"{args.action} takes no command and none of add's options")
    root = adapters.find_root(os.getcwd())
    is_registered = os.path.exists(os.path.join(root, adapters.FILE))
    if args.action == "add":
        adapter = adapters.add(root, _registration(args), replace=args.replace)
    elif args.action == "list" and not is_registered:
        hint = Hint("To register one:", program_in(root).add_adapter())
        text = f"No adapter is registered. {hint}"
        return answer(args.json, {"adapters": []}, text)
    else:
        adapter = adapters.load(root)
    if args.action == "trust":
        adapters.trust(adapter)
    return _show(adapter, args.json)


def _registration(args: Arguments) -> Registration:
    command = args.rest
    if not command or "" in command:
        args.parser.error("put the adapter's command after --, with no empty word")
    timeout_ms = DEFAULT_TIMEOUT_MS if args.timeout_ms is None else args.timeout_ms
    if not 1 <= timeout_ms <= MAX_TIMEOUT_MS:
        args.parser.error(f"--timeout-ms must be from 1 to {MAX_TIMEOUT_MS}")
    events = tuple(name for name in EVENTS if name in (args.event or EVENTS))
    return Registration(
        schema=1, adapter_contract=2, argv=command, events=events, timeout_ms=timeout_ms
    )


def _show(adapter: Adapter, as_json: bool) -> int:
    known, trusted = adapter.registration, adapters.is_trusted(adapter)
    path = os.path.join(adapter.root, adapters.FILE)
    data = {
        "path": path,
        "argv": known.argv,
        "events": known.events,
        "timeout_ms": known.timeout_ms,
        "adapter_contract": known.adapter_contract,
        "trusted": trusted,
    }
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
    return answer(as_json, {"adapters": [data]}, text)


def cmd_drain(args: Arguments) -> int:
    # An empty value names nothing, so that a CI job can pass on an optional input.
    retry = [typed for typed in args.requeue if typed]
    skip = [typed for typed in args.skip if typed]
    in_both = sorted(set(retry) & set(skip))
    if in_both:
        names = listed(in_both)
        args.parser.error(f"give {names} to --requeue or to --skip, not to both")

    outbox = LedgerOutbox(find_project(), args.state)
    if retry or skip:
        for report in requeue(outbox, retry=retry, skip=skip):
            note(describe(report))
    reports = drain(
        outbox, trust=args.trust, wait=args.wait, progress=lambda r: note(describe(r))
    )
    stuck = any(report.needs_a_person for report in reports)
    data = {"state": outbox.state, "deliveries": reports}
    return answer(args.json, data, summary(outbox, reports), status=int(stuck))
