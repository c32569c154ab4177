"""What every command shares: its argument parser, and its answer as text or JSON."""

import argparse
import os
import sys
from typing import NoReturn

import msgspec

from gzhooks.cli.boundary import UsageError
from gzhooks.config.layout import program_in
from gzhooks.config.locate import find_root
from gzhooks.errors import GzError
from gzhooks.hints import Hint, NextCommand, Program
from gzhooks.text import inert


def program() -> Program:
    return program_in(find_root(os.getcwd()))


class Parser(argparse.ArgumentParser):
    """Takes `--json`, and raises where argparse would exit, so errors can be JSON."""

    def __init__(self, command: str, description: str | None) -> None:
        super().__init__(
            prog=f"{program()} {command}", description=description, allow_abbrev=False
        )
        self.add_argument("--json", action="store_true", help="answer in JSON")

    def error(self, message: str) -> NoReturn:
        raise usage_error(self, message)


def usage_error(
    parser: argparse.ArgumentParser, message: str, code: str = "USAGE"
) -> UsageError:
    hint = Hint("For usage:", NextCommand(*parser.prog.split(), "--help"))
    return UsageError(code, f"{parser.prog}: {message}", hint)


def say(text: str) -> None:
    print(inert(text), flush=True)


def note(text: str) -> None:
    """Progress and asides go to stderr, which leaves stdout to the answer."""
    print(inert(text), file=sys.stderr, flush=True)


def say_json(data: object, indent: int = 2) -> None:
    encoded = msgspec.json.encode(data, enc_hook=_as_text)
    if indent:
        encoded = msgspec.json.format(encoded, indent=indent)
    sys.stdout.buffer.write(encoded + b"\n")
    sys.stdout.buffer.flush()


def _as_text(value: object) -> str:
    if isinstance(value, Hint | NextCommand):
        return str(value)
    raise NotImplementedError(f"{type(value).__name__} has no form in JSON")


def answer(as_json: bool, data: object, text: str, status: int = 0) -> int:
    if as_json:
        say_json(data)
    else:
        say(text)
    return status


def fail(error: GzError, status: int, *, as_json: bool) -> int:
    if as_json:
        message, hint = inert(error.message), inert(str(error.hint))
        say_json({"error": {"code": error.code, "message": message, "hint": hint}})
    else:
        note(str(error).rstrip())
    return status
