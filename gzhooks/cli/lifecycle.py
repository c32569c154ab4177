"""`gz lifecycle`: record a plan's events in Pocketto's format, and deliver them.

Its arguments, JSON and error codes are Pocketto's too, so it has a parser of its own.
"""

import argparse
from collections.abc import Callable
from typing import Any

from gzhooks import __version__
from gzhooks.cli.console import (
    Parser,
    note,
    program,
    run_command,
    say,
    say_json,
    usage_error,
)
from gzhooks.cli_grammar import COMMANDS
from gzhooks.delivery.adapters import PLAN_EVENTS
from gzhooks.delivery.lifecycle import Store
from gzhooks.delivery.outbox import ALL, describe, requeue, summary
from gzhooks.delivery.plan_outbox import PlanOutbox, drain_plan
from gzhooks.delivery.task_log import migrate, repair
from gzhooks.delivery.transitions import ARTIFACT_FORM, LogBehind, transition
from gzhooks.errors import GzError
from gzhooks.text import inert

CONTRACT = 3

# Our own codes, as Pocketto spells them.
_RENAMED = {
    "LOCKED": "LIFECYCLE_MUTATION_LOCK_FAILED",
    "BAD_CLOCK": "LIFECYCLE_BAD_CLOCK",
    "CLAIM_FAILED": "LIFECYCLE_CLAIM_FAILED",
    "CLAIM_HELD": "LIFECYCLE_CLAIM_FAILED",
    "NOT_TERMINAL": "LIFECYCLE_BAD_STATE",
    "IO_ERROR": "LIFECYCLE_PERSISTENCE",
}
_VALUED_FLAGS = ("--artifact", "--plan-dir", "--phase", "--from", "--contract")
_FLAG_ERRORS = ("UNKNOWN_FLAG", "MISSING_VALUE", "BAD_CONTRACT")

_Answer = tuple[object, str]


class _LifecycleParser(Parser):
    """Raises each usage error with Pocketto's code, by which argument was at fault."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, exit_on_error=False, **options)

    def parse_known_args(self, *args: Any, **options: Any) -> tuple[Any, list[str]]:
        try:
            return super().parse_known_args(*args, **options)
        except argparse.ArgumentError as error:
            code = "USAGE"
            if error.argument_name == "COMMAND":
                code = "UNKNOWN_SUBCOMMAND"
            elif error.argument_name in _VALUED_FLAGS:
                code = "MISSING_VALUE"
            raise usage_error(self, str(error), code) from None

    def add_number(self, flag: str, code: str, **options: Any) -> None:
        """Add a flag that takes a number, and refuses anything else with `code`."""

        def number(text: str) -> int:
            try:
                return int(text)
            except ValueError:
                message = f"{flag} takes a whole number, not {text!r}"
                raise usage_error(self, message, code) from None

        self.add_argument(flag, type=number, metavar="N", **options)


def cmd_lifecycle(argv: list[str]) -> int:
    """Run `gz lifecycle`, which exits only 0 or 1, as Pocketto does."""
    as_json = "--json" in argv
    return run_command(
        lambda: _run(argv, as_json), lambda error, _: _fail(error, as_json)
    )


def _run(argv: list[str], as_json: bool) -> int:
    args = _parse(argv)
    data, text = args.run(Store(args.spec_dir), args)
    if as_json:
        _say_envelope(f"lifecycle {args.command}", data=data)
    else:
        say(text)
    return 0


def _transition(store: Store, args: argparse.Namespace) -> _Answer:
    is_phase_event = args.type.startswith("phase-")
    if args.phase is not None and (args.phase < 1 or not is_phase_event):
        message = "--phase takes a number from 1, for a phase event."
        raise GzError("USAGE", message, "Mend it or leave it off.")
    done = transition(
        store,
        args.type,
        args.artifact,
        plan_dir=args.plan_dir,
        phase=args.phase,
        stacked=args.stacked,
    )
    return done, f"{done.event_id} is recorded. Delivery: {done.status}."


def _drain(store: Store, args: argparse.Namespace) -> _Answer:
    done = drain_plan(
        store,
        trust=args.trust,
        wait=args.wait,
        progress=lambda report: note(describe(report)),
    )
    return done, summary(PlanOutbox(store), done.deliveries)


def _requeue(store: Store, args: argparse.Namespace) -> _Answer:
    if args.skip:
        reports = requeue(PlanOutbox(store), skip=args.event_ids)
    else:
        reports = requeue(PlanOutbox(store), retry=args.event_ids)
    text = "\n".join(map(describe, reports)) or "No event is terminal."
    # The shape follows from the arguments alone, so a script knows which to expect.
    if len(args.event_ids) == 1 and ALL not in args.event_ids:
        return reports[0], text
    return {"deliveries": reports}, text


def _repair(store: Store, args: argparse.Namespace) -> _Answer:
    done = repair(store)
    verb = "is now" if done.changed else "was already"
    return done, f"{done.log_path} {verb} in step with the lifecycle."


def _migrate(store: Store, args: argparse.Namespace) -> _Answer:
    done = migrate(store, args.source)
    verb = "is written" if done.created else "was already there"
    return done, f"{store.path} {verb}."


def build_parser() -> Parser:
    description = COMMANDS["lifecycle"].description
    parser = _LifecycleParser(prog=f"{program()} lifecycle", description=description)
    parser.set_defaults(json=False, contract=CONTRACT)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(
        name: str, run: Callable[[Store, argparse.Namespace], _Answer], text: str
    ) -> _LifecycleParser:
        sub = commands.add_parser(name, help=text, description=text)
        sub.add_argument(
            "spec_dir", metavar="SPEC_DIR", help="the folder that holds lifecycle.json"
        )
        sub.set_defaults(run=run)
        return sub

    sub = command("transition", _transition, "Record an event")
    sub.add_argument("type", metavar="TYPE", help=", ".join(PLAN_EVENTS))
    sub.add_argument(
        "--artifact",
        action="append",
        default=[],
        metavar=ARTIFACT_FORM,
        help="repeatable",
    )
    sub.add_argument("--plan-dir", metavar="DIR", help="the plan root; remembered")
    sub.add_number("--phase", "USAGE", help="default: from the phase-evidence path")
    sub.add_argument(
        "--stacked", action="store_true", help="raise the schema to 2, for phase-closed"
    )
    sub = command("drain", _drain, "Deliver events to the adapter")
    sub.add_argument("--wait", action="store_true", help="stay through the back-off")
    sub.add_argument(
        "--trust",
        action="store_true",
        help="run an untrusted adapter this once, for CI",
    )
    sub = command("requeue", _requeue, "Retry or skip terminal events")
    sub.add_argument("event_ids", nargs="+", metavar="EVENT_ID", help="or `all`")
    sub.add_argument(
        "--skip",
        action="store_true",
        help="never deliver them, and let later events pass",
    )
    command("repair", _repair, "Bring log.json into step with the lifecycle")
    sub = command("migrate", _migrate, "Give a pristine Pocketto 3 plan a lifecycle")
    sub.add_argument("--from", dest="source", metavar="v3")
    # These go before or after the subcommand, whose default must not overwrite them.
    unset = argparse.SUPPRESS
    for each in (parser, *commands.choices.values()):
        each.add_argument(
            "--json", action="store_true", default=unset, help="answer in JSON"
        )
        each.add_number("--contract", "BAD_CONTRACT", default=unset, help="must be 3")
    return parser


def _parse(argv: list[str]) -> argparse.Namespace:
    parser, args = build_parser(), argparse.Namespace()
    _, unknown = parser.parse_known_args(argv, args)
    if unknown:
        code = "UNKNOWN_FLAG" if unknown[0].startswith("-") else "USAGE"
        raise usage_error(parser, f"unrecognized arguments: {' '.join(unknown)}", code)
    if args.contract != CONTRACT:
        message = (
            f"Contract {args.contract} was asked for, and this is contract {CONTRACT}."
        )
        hint = f"Pass --contract {CONTRACT}, or leave it off."
        raise GzError("CONTRACT_MISMATCH", message, hint)
    return args


def _fail(error: GzError, as_json: bool) -> int:
    text = str(error).rstrip()
    if not as_json:
        note(text)
        return 1
    body: dict[str, object] = {
        "code": _RENAMED.get(error.code, error.code),
        "message": inert(text),
    }
    if isinstance(error, LogBehind):
        body["details"] = {
            "event_id": error.event.event_id,
            "revision": error.event.revision,
            "lifecycle_committed": True,
            "dispatch_deferred": True,
        }
    _say_envelope("cli" if error.code in _FLAG_ERRORS else "lifecycle", error=body)
    return 1


def _say_envelope(command: str, data: object = None, error: object = None) -> None:
    envelope = {
        "ok": error is None,
        "command": command,
        "cliVersion": __version__,
        "contract": CONTRACT,
        "data": data,
        "error": error,
    }
    say_json(envelope, indent=0)
