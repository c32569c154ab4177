"""What every command shares: its argument parser, and its answer as text or JSON."""

import argparse
import os
import sys
from typing import NoReturn

import msgspec

from gzhooks.config.layout import program_in
from gzhooks.config.locate import find_root
from gzhooks.errors import GzError, then_run
from gzhooks.text import inert


class UsageError(GzError):
    """The command line itself is wrong: exit 2."""


def program() -> str:
    return program_in(find_root(os.getcwd()))


class Parser(argparse.ArgumentParser):
    """Takes `--json`, and raises instead of exiting, so that a usage error can be JSON too."""

    def __init__(self, command: str, description: str | None) -> None:
        super().__init__(
            prog=f"{program()} {command}", description=description, allow_abbrev=False
        )
        self.add_argument("--json", action="store_true", help="answer in JSON")

    def error(self, message: str) -> NoReturn:
        raise UsageError(
            "USAGE",
            f"{self.prog}: {message}",
            then_run("For usage:", f"{self.prog} --help"),
        )


def say(text: str) -> None:
    print(inert(text), flush=True)


def note(text: str) -> None:
    """Progress and asides go to stderr, which leaves stdout to the answer."""
    print(inert(text), file=sys.stderr, flush=True)


def say_json(data: object, indent: int = 2) -> None:
    encoded = msgspec.json.encode(data)
    sys.stdout.buffer.write(
        (msgspec.json.format(encoded, indent=indent) if indent else encoded) + b"\n"
    )
    sys.stdout.buffer.flush()


def answer(as_json: bool, data: object, text: str, status: int = 0) -> int:
    if as_json:
        say_json(data)
    else:
        say(text)
    return status


def fail(error: GzError, as_json: bool, status: int) -> int:
    if as_json:
        say_json(
            {
                "error": {
                    "code": error.code,
                    "message": inert(error.message),
                    "hint": inert(error.hint),
                }
            }
        )
    else:
        note(str(error).rstrip())
    return status
