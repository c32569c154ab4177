"""What every command shares: its parser, its answer as text or JSON, and its errors."""

import argparse
import errno
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from types import ModuleType
from typing import NoReturn, TextIO

import msgspec

from gzhooks.cli_grammar import Command
from gzhooks.errors import GzError
from gzhooks.hints import Hint, NextCommand, Program
from gzhooks.paragraphs import Paragraph, Toned, as_text
from gzhooks.project import find_root
from gzhooks.project.layout import program_in
from gzhooks.streams import drop_unwritten_output
from gzhooks.text import inert

# Shows the error, and returns the exit code. It is given the code that is usual.
ShowError = Callable[[GzError, int], int]


class UsageError(GzError):
    """The command line itself is wrong."""


class Arguments(argparse.Namespace):
    """What a handler gets: each argument of its row by name, and these."""

    command: Command
    parser: argparse.ArgumentParser
    json: bool
    # What followed `--`, if the row takes the rest.
    rest: tuple[str, ...]


class Parser(argparse.ArgumentParser):
    """A parser that raises its errors, so that they can be shown as JSON."""

    def error(self, message: str) -> NoReturn:
        raise usage_error(self, message)


def run_command(command: Callable[[], int], show: ShowError) -> int:
    """Run a command, and return its exit code.

    This is the one place where whatever a command raises becomes an error and a code.
    """
    try:
        return _run(command, show)
    except OSError:
        # The reader has gone or the output is full, so there is no way to say more.
        return 1
    finally:
        drop_unwritten_output()


def _run(command: Callable[[], int], show: ShowError) -> int:
    try:
        return command()
    except UsageError as error:
        return show(error, 2)
    except GzError as error:
        return show(error, 1)
    except KeyboardInterrupt:
        hint = "Run the same command to go on."
        return show(GzError("INTERRUPTED", "Interrupted.", hint), 130)
    except BrokenPipeError:
        raise
    except OSError as error:
        return show(_io_error(error), 1)
    except Exception as error:
        from gzhooks import crash

        return show(GzError("INTERNAL_ERROR", crash.report(error), ""), 3)


def _io_error(error: OSError) -> GzError:
    message = f"{error.strerror or error}."
    if error.filename:
        message = f"{error.filename}: {message}"
    hint = (
        "Check the path, its permissions and the free space, "
        "then run the command again."
    )
    if _is_from_a_sandbox(error):
        message += " The agent's sandbox does not allow this."
        hint = _advice_in_a_sandbox(error)
    return GzError("IO_ERROR", message, hint)


def _is_from_a_sandbox(error: OSError) -> bool:
    """Whether an agent's command met a read-only mount, a mount point or a mask."""
    from gzhooks.agents import running_agent
    from gzhooks.git.masks import Masks

    agent, _ = running_agent()
    if not (agent and isinstance(error.filename, str)):
        return False
    folder, name = os.path.split(os.path.abspath(error.filename))
    return error.errno in (errno.EROFS, errno.EBUSY) or bool(Masks(folder).over(name))


def _advice_in_a_sandbox(error: OSError) -> str:
    root, in_our_folder, _ = error.filename.partition("/.gzkit/")
    if in_our_folder and error.errno == errno.EROFS:
        return (
            f"Ask the user to start the agent in {root}, "
            "or to let its sandbox write in that folder."
        )
    return "Ask the user to run this command in their own terminal."


def call_handler(command: Command, argv: list[str]) -> int:
    """Run the command's handler on the arguments that follow its words."""
    handler: Callable[[object], int] = getattr(_module_of(command), command.function)
    return handler(argv if command.has_own_parser else parse(command, argv))


def parse(command: Command, argv: list[str]) -> Arguments:
    """Parse what follows the command's words. Raises `UsageError`."""
    parser = build_parser(command)
    end = argv.index("--") if command.takes_rest and "--" in argv else len(argv)
    args = Arguments(command=command, parser=parser, rest=tuple(argv[end + 1 :]))
    return parser.parse_args(argv[:end], args)


def build_parser(command: Command) -> Parser:
    module = _module_of(command)
    if command.has_own_parser:
        own: Parser = module.build_parser()
        return own
    parser = Parser(
        prog=f"{program()} {command.name}",
        usage=command.usage,
        description=command.description,
        allow_abbrev=False,
    )
    parser.register("action", "yes_or_no", argparse.BooleanOptionalAction)
    parser.add_argument("--json", action="store_true", help="answer in JSON")
    more_keywords = getattr(module, "KEYWORDS", {})
    for entry in command.arguments:
        if isinstance(entry, tuple):
            add, arguments = parser.add_mutually_exclusive_group().add_argument, entry
        else:
            add, arguments = parser.add_argument, (entry,)
        for argument in arguments:
            more = more_keywords.get(argument.names[0], {})
            add(*argument.names, **argument.keywords, **more)
    return parser


def _module_of(command: Command) -> ModuleType:
    return import_module(f"gzhooks.cli.{command.module}")


def usage_error(
    parser: argparse.ArgumentParser, message: str, code: str = "USAGE"
) -> UsageError:
    hint = Hint("For usage:", NextCommand(*parser.prog.split(), "--help"))
    return UsageError(code, f"{parser.prog}: {message}", hint)


def program() -> Program:
    """Return our program, under its name in the current folder's project."""
    return program_in(find_root(os.getcwd()))


def is_gz_ours() -> bool:
    """True unless gzkit is installed too, in which case `gz` is gzkit's."""
    return not any(finder.find_spec("gzkit", None) for finder in sys.meta_path)


def takes_colour(stream: TextIO) -> bool:
    is_declined = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return stream.isatty() and not is_declined


def say(*paragraphs: Paragraph) -> None:
    _write(paragraphs, sys.stdout)


def note(*paragraphs: Paragraph) -> None:
    """Write progress or an aside to stderr, which leaves stdout to the answer."""
    _write(paragraphs, sys.stderr)


def _write(paragraphs: Sequence[Paragraph], stream: TextIO) -> None:
    is_bare = all(isinstance(paragraph, str) for paragraph in paragraphs)
    if is_bare or not takes_colour(stream):
        print(as_text(paragraphs), file=stream, flush=True)
    else:
        from gzhooks.cli.terminal import draw

        draw(paragraphs, stream)


def page(root: str, command: str, *paragraphs: Paragraph) -> None:
    """Write the paragraphs through the pager that `git COMMAND` would use."""
    if not sys.stdout.isatty():
        say(*paragraphs)
        return
    from gzhooks.git.pager import run_pager

    if takes_colour(sys.stdout):
        from gzhooks.cli.terminal import coloured

        text = coloured(paragraphs)
    else:
        text = as_text(paragraphs)
    if not run_pager(root, command, text + "\n"):
        print(text, flush=True)


class Replies:
    """Asks questions on stderr, and reads the answers from a terminal or a pipe."""

    def __init__(self) -> None:
        self._read_ahead: list[str] = []

    def ask(self, prompt: str) -> str:
        """The next line, which is empty if there is none."""
        print(f"{prompt} ", end="", file=sys.stderr, flush=True)
        reply = (
            self._read_ahead.pop() if self._read_ahead else sys.stdin.readline().strip()
        )
        if not sys.stdin.isatty():
            note(reply)  # No terminal has shown it.
        return reply

    def peek(self) -> str:
        """The line that the next question will get."""
        self._read_ahead = self._read_ahead or [sys.stdin.readline().strip()]
        return self._read_ahead[0]


def say_json(data: object, indent: int = 2) -> None:
    sys.stdout.buffer.write(json_bytes(data, indent) + b"\n")
    sys.stdout.buffer.flush()


def json_bytes(data: object, indent: int = 2) -> bytes:
    encoded = msgspec.json.encode(data, enc_hook=_json_value)
    return msgspec.json.format(encoded, indent=indent) if indent else encoded


def _json_value(value: object) -> str:
    if isinstance(value, Hint | NextCommand):
        return str(value)
    raise NotImplementedError(f"{type(value).__name__} has no form in JSON")


def answer(as_json: bool, data: object, *text: Paragraph, status: int = 0) -> int:
    """Write `data` as JSON, or else `text`, and return `status`."""
    if as_json:
        say_json(data)
    else:
        say(*text)
    return status


def fail(error: GzError, status: int, *, as_json: bool) -> int:
    """Show the error as JSON or as text, and return `status`."""
    if as_json:
        message, hint = inert(error.message), inert(str(error.hint))
        say_json({"error": {"code": error.code, "message": message, "hint": hint}})
    else:
        hints = [error.hint] if str(error.hint) else []
        note(describe_error(error), *hints)
    return status


def describe_error(error: GzError) -> Paragraph:
    """The error's message for a person, in which the first line stands out."""
    headline, newline, rest = error.message_for_people.partition("\n")
    return [Toned(headline, "bad"), newline + rest]
