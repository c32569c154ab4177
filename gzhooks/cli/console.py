"""What every command shares: its argument parser, and its answer as text or JSON."""

import argparse
import os
import sys
from collections.abc import Sequence
from typing import NoReturn, TextIO

import msgspec

from gzhooks.cli.boundary import UsageError
from gzhooks.errors import GzError
from gzhooks.hints import Hint, NextCommand, Program
from gzhooks.paragraphs import Paragraph, Toned, as_text
from gzhooks.project.layout import program_in
from gzhooks.project.locate import find_root
from gzhooks.text import inert


def program() -> Program:
    return program_in(find_root(os.getcwd()))


def is_gz_ours() -> bool:
    """gzkit installs a `gz` too, and where both are installed, the name is its own."""
    return not any(finder.find_spec("gzkit", None) for finder in sys.meta_path)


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


def takes_colour(stream: TextIO) -> bool:
    is_declined = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return stream.isatty() and not is_declined


def say(*paragraphs: Paragraph) -> None:
    _write(paragraphs, sys.stdout)


def note(*paragraphs: Paragraph) -> None:
    """Progress and asides go to stderr, which leaves stdout to the answer."""
    _write(paragraphs, sys.stderr)


def _write(paragraphs: Sequence[Paragraph], stream: TextIO) -> None:
    is_bare = all(isinstance(paragraph, str) for paragraph in paragraphs)
    if is_bare or not takes_colour(stream):
        print(as_text(paragraphs), file=stream, flush=True)
    else:
        from gzhooks.cli.terminal import draw

        draw(paragraphs, stream)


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


def answer(
    as_json: bool, data: object, text: str | Sequence[Paragraph], status: int = 0
) -> int:
    if as_json:
        say_json(data)
    elif isinstance(text, str):
        say(text)
    else:
        say(*text)
    return status


def fail(error: GzError, status: int, *, as_json: bool) -> int:
    if as_json:
        message, hint = inert(error.message), inert(str(error.hint))
        say_json({"error": {"code": error.code, "message": message, "hint": hint}})
    else:
        headline, newline, rest = error.message.partition("\n")
        hints = [error.hint] if str(error.hint) else []
        note([Toned(headline, "bad"), newline + rest], *hints)
    return status
