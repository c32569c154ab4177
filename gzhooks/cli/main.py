"""Finds the command, and imports it alone."""

import sys
from contextlib import redirect_stdout
from functools import partial
from importlib import import_module

from gzhooks import __version__
from gzhooks.cli.boundary import UsageError, run_command
from gzhooks.cli.console import answer, fail, program, say
from gzhooks.hints import Hint
from gzhooks.streams import prepare_streams

# Each module in `gzhooks.cli.commands` has `main(argv) -> int`, and its name is the
# command's words.
COMMANDS = {
    "init": "Set up this repository",
    "start": "Write a brief and start its run",
    "state": "Show the active runs; check or rebuild their markers",
    "done": "Verify, attest and commit finished work (for a human)",
    "doctor": "Check that the hooks, settings and ledger work",
    "demo": "Show it all in a scratch repository",
    "audit": "Apply the commit checks to a range of commits",
    "uninstall": "Remove the hooks; the ledger stays",
    "obpi new": "Write a brief",
    "obpi pipeline": "Start, resume or advance a run",
    "obpi attest": "Give a human's word on the evidence",
    "obpi block": "Record what stops a run",
    "obpi unblock": "Clear a run's blockers",
    "obpi abort": "End a run unfinished",
    "obpi log": "Show who did what, when and why",
    "obpi resolve": "Settle a conflict between two branches",
    "ledger validate": "Check every line and hash",
    "ledger schema": "Print the JSON Schema of the events",
    "ledger repair": "Mend conflict markers and torn lines; restore dropped events",
    "ledger drain": "Deliver pipeline events to the adapter",
    "lifecycle": "Record and deliver a plan's lifecycle events",
    "adapter": "Register, trust and list adapters",
}


def gz() -> int:
    """The `gz` entry point.

    gzkit installs a `gz` too, and where both are installed, the name is its own.
    """
    if not any(finder.find_spec("gzkit", None) for finder in sys.meta_path):
        return main()
    status: int = import_module("gzkit.cli").main()
    command = next((word for word in sys.argv[1:] if not word.startswith("-")), None)
    if (
        command == "state"
        and "--repair" in sys.argv
        and not {"-h", "--help"} & {*sys.argv}
    ):
        # Standard output is gzkit's answer, which may be JSON.
        with redirect_stdout(sys.stderr):
            repaired = main(["state", "--repair"])
        return status or repaired
    return status


def main(argv: list[str] | None = None) -> int:
    """The `gzhooks` entry point."""
    argv = sys.argv[1:] if argv is None else argv
    prepare_streams()
    return run_command(
        partial(_dispatch, argv), partial(fail, as_json="--json" in argv)
    )


def _dispatch(argv: list[str]) -> int:
    for word in argv:
        if word.encode(errors="replace").decode() != word:
            message = f"The argument {word!a} is not UTF-8."
            raise UsageError("USAGE", message, "Check the terminal's encoding.")
    if argv[:1] == ["--json"]:
        # It moves behind the command's words, but not into what follows `--`.
        end = argv.index("--") if "--" in argv else len(argv)
        argv = [*argv[1:end], "--json", *argv[end:]]
    for name in COMMANDS:
        words = name.split()
        if argv[: len(words)] == words:
            module = import_module("gzhooks.cli.commands." + "_".join(words))
            status: int = module.main(argv[len(words) :])
            return status
    if argv[:1] == ["--version"]:
        text = f"gzhooks {__version__}"
        return answer("--json" in argv, {"version": __version__}, text)
    return _list_commands(argv)


def _list_commands(argv: list[str]) -> int:
    """List them all, or the group that was named, such as `obpi`."""
    typed = [word for word in argv[:2] if not word.startswith("-") and word != "help"]
    prefix = "".join(f"{word} " for word in typed)
    names = [name for name in COMMANDS if name.startswith(prefix)]
    if not names:
        raise _unknown(" ".join(typed))
    lines = [f"usage: {program()} COMMAND [--json] [--help]", ""]
    lines += [f"  {name:<17}{COMMANDS[name]}" for name in names]
    say("\n".join(lines))
    asked_for_help = {"-h", "--help", "help"} & set(argv)
    return 0 if asked_for_help else 2


def _unknown(typed: str) -> UsageError:
    from difflib import get_close_matches

    ours = program()
    # `abort` most likely means `obpi abort`.
    first_word = typed.split(" ")[0]
    near = [name for name in COMMANDS if name.endswith(f" {first_word}")]
    near = near or get_close_matches(typed, COMMANDS, 1)
    hint = Hint("For the list:", ours.command("--help"))
    if near:
        hint = Hint("Did you mean:", ours.command(*near[0].split()))
    return UsageError("USAGE", f"{ours} has no command {typed!r}.", hint)
