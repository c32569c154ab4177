"""The entry points, which find the command and import only its handler."""

import atexit
import gc
import os
import sys
from contextlib import redirect_stdout
from functools import partial
from importlib import import_module

from gzhooks import __version__
from gzhooks.cli.console import (
    UsageError,
    answer,
    call_handler,
    fail,
    is_gz_ours,
    program,
    run_command,
    say,
)
from gzhooks.cli_grammar import COMMANDS, GROUPS, find_command
from gzhooks.hints import Hint
from gzhooks.paragraphs import Columns, Paragraph, Toned
from gzhooks.streams import prepare_streams

_ABOUT = """\
Keeps a coding agent's work to the files that you allow, until you have reviewed it.

A run is one piece of work, and its scope is the files that it may change. It ends when
the checks pass and you attest (approve) its review. The ledger records each step.
"""


def gz() -> int:
    """The `gz` entry point. Where gzkit is installed, it runs gzkit's `gz`."""
    if is_gz_ours():
        return main()
    status: int = import_module("gzkit.cli").main()
    command = next((word for word in sys.argv[1:] if not word.startswith("-")), None)
    asked_for_help = "-h" in sys.argv or "--help" in sys.argv
    if command == "state" and "--repair" in sys.argv and not asked_for_help:
        # Standard output is gzkit's answer, which may be JSON.
        with redirect_stdout(sys.stderr):
            repaired = main(["state", "--repair"])
        return status or repaired
    return status


def main(argv: list[str] | None = None) -> int:
    """The `gzhooks` entry point."""
    if "_ARGCOMPLETE" in os.environ:
        from gzhooks.cli.completion import complete

        return complete()
    if argv is None:
        argv = sys.argv[1:]
        _collect_garbage_seldom()
    prepare_streams()
    show_error = partial(fail, as_json="--json" in argv)
    return run_command(partial(_dispatch, argv), show_error)


def _collect_garbage_seldom() -> None:
    """Make the collector run seldom, since loading a command makes no garbage."""
    gc.set_threshold(100_000)
    # Python would also go through them all once more on its way out.
    atexit.register(gc.freeze)


def _dispatch(argv: list[str]) -> int:
    for word in argv:
        if word.encode(errors="replace").decode() != word:
            message = f"The argument {word!a} is not UTF-8."
            raise UsageError("USAGE", message, "Check the terminal's encoding.")
    if argv[:1] == ["--json"]:
        # It moves behind the command's words, but not into what follows `--`.
        end = argv.index("--") if "--" in argv else len(argv)
        argv = [*argv[1:end], "--json", *argv[end:]]
    command = find_command(argv)
    if command:
        return call_handler(command, argv[len(command.words) :])
    if argv[:1] == ["--version"]:
        text = f"gzhooks {__version__}"
        return answer("--json" in argv, {"version": __version__}, text)
    return _list_commands(argv)


def _list_commands(argv: list[str]) -> int:
    """List the common commands, all of them, or those under a word such as `obpi`."""
    typed = [word for word in argv[:2] if not word.startswith("-") and word != "help"]
    prefix = "".join(f"{word} " for word in typed)
    names = [name for name in COMMANDS if name.startswith(prefix)]
    if not names:
        raise _unknown(" ".join(typed))
    only_common = not typed and "--all" not in argv
    if only_common:
        names = [name for name in names if COMMANDS[name].is_common]
    usage = f"usage: {program()} COMMAND [--json] [--help]"
    paragraphs: list[Paragraph] = [usage] if typed else [_ABOUT, usage]
    for title, group in GROUPS.items():
        rows = [
            (Toned(f"{command.name:<15}", "name"), command.summary)
            for command in group
            if command.name in names
        ]
        if rows:
            paragraphs += ["", Toned(title, "heading"), Columns(rows, indent=2)]
    if only_common:
        everything = program().command("--help", "--all")
        paragraphs += ["", f"For CI, signatures, uninstalling and more: {everything}"]
    say(*paragraphs)
    asked_for_help = {"-h", "--help", "help"} & set(argv)
    return 0 if asked_for_help else 2


def _unknown(typed: str) -> UsageError:
    """Return the error for an unknown command, with the nearest known one."""
    from difflib import get_close_matches

    ours = program()
    # `attest` most likely means `obpi attest`.
    first_word = typed.split(" ")[0]
    near = [name for name in COMMANDS if name.endswith(f" {first_word}")]
    near = near or get_close_matches(typed, COMMANDS, 1)
    hint = Hint("For the list:", ours.command("--help", "--all"))
    if near:
        hint = Hint("Did you mean:", ours.command(*near[0].split()))
    return UsageError("USAGE", f"{ours} has no command {typed!r}.", hint)
