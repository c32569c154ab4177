"""Finds the command, imports it alone, and turns whatever it raises into an exit code."""

import sys
from contextlib import redirect_stdout
from importlib import import_module
from io import TextIOWrapper

from gzhooks import __version__
from gzhooks.cli.console import UsageError, answer, fail, program
from gzhooks.errors import GzError, then_run

# Each module in `gzhooks.cli.commands` has `main(argv) -> int`, and its name is the command's words.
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
    """The `gz` entry point. gzkit installs a `gz` too, and where both are installed, the name is its own."""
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
    as_json = "--json" in argv
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(
            errors="backslashreplace"
        )  # Not every terminal has every character.
    try:
        return _dispatch(argv)
    except UsageError as error:
        return fail(error, as_json, 2)
    except GzError as error:
        return fail(error, as_json, 1)
    except KeyboardInterrupt:
        return fail(
            GzError("INTERRUPTED", "Interrupted.", "Run the same command to go on."),
            as_json,
            130,
        )
    except BrokenPipeError:
        sys.stdout = None  # Python would flush it at exit, and complain again.
        return 1
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        hint = "Check the path, its permissions and the free space, then run the command again."
        return fail(
            GzError("IO_ERROR", f"{where}{error.strerror or error}.", hint), as_json, 1
        )
    except Exception as error:
        from gzhooks import crash

        return fail(GzError("INTERNAL_ERROR", crash.report(error), ""), as_json, 3)


def _dispatch(argv: list[str]) -> int:
    if broken := [
        word for word in argv if word.encode(errors="replace").decode() != word
    ]:
        raise UsageError(
            "USAGE",
            f"The argument {broken[0]!a} is not UTF-8.",
            "Check the terminal's encoding.",
        )
    if argv[:1] == ["--json"]:
        end = argv.index("--") if "--" in argv else len(argv)
        argv = [*argv[1:end], "--json", *argv[end:]]
    for length in (2, 1):
        if " ".join(argv[:length]) in COMMANDS:
            module = import_module("gzhooks.cli.commands." + "_".join(argv[:length]))
            status: int = module.main(argv[length:])
            return status
    if argv[:1] == ["--version"]:
        return answer(
            "--json" in argv, {"version": __version__}, f"gzhooks {__version__}"
        )
    words = [word for word in argv[:2] if not word.startswith("-") and word != "help"]
    prefix = "".join(f"{word} " for word in words)
    group = {
        name: summary for name, summary in COMMANDS.items() if name.startswith(prefix)
    }
    if not group:
        raise _unknown(" ".join(words))
    print(f"usage: {program()} COMMAND [--json] [--help]\n")
    print("\n".join(f"  {name:<17}{summary}" for name, summary in group.items()))
    return 0 if {"-h", "--help", "help"} & {*argv} else 2


def _unknown(typed: str) -> UsageError:
    from difflib import get_close_matches

    near = [name for name in COMMANDS if name.endswith(" " + typed.split(" ")[0])]
    near = near or get_close_matches(typed, COMMANDS, 1)
    advice, arguments = (
        ("Did you mean:", near[0]) if near else ("For the list:", "--help")
    )
    ours = program()
    return UsageError(
        "USAGE",
        f"{ours} has no command {typed!r}.",
        then_run(advice, f"{ours} {arguments}"),
    )
