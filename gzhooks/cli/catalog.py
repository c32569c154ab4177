"""Every command, in the groups and the order in which help lists them.

Each has a module in `gzhooks.cli.commands` that is named by its words, with
`build_parser()` and `main(argv) -> int`.
"""

from importlib import import_module
from types import ModuleType

GROUPS = {
    "Every day": {
        "start": "Write a brief and start its run",
        "verify": "Run the checks, once the work is finished",
        "done": "Review, attest and commit the work (for a human)",
        "state": "Show the active runs, in every worktree",
        "diff": "Show a run's change as a patch",
        "log": "Show who did what, when and why",
    },
    "Changing course": {
        "allow": "Widen a run's scope",
        "reopen": "Go back to work on a verified or completed run",
        "pause": "Set a run aside",
        "resume": "Go on with a paused run, or take up a teammate's",
        "abort": "End a run unfinished",
    },
    "Pull requests": {
        "report": "Describe a range of commits in Markdown, for its reviewer",
        "audit": "Apply the commit checks to a range of commits",
    },
    "Signatures": {
        "signers add": "Let a person's SSH key sign attestations",
        "signers list": "List the keys that can sign",
        "signers remove": "Take a key, or a person's keys, away",
        "obpi export": "Print an OBPI's signed attestations for other tools",
    },
    "Setting up": {
        "init": "Set up this repository",
        "doctor": "Check that the hooks, settings and ledger work",
        "demo": "Show it all in a scratch repository",
        "completion": "Print a completion script for bash, zsh or fish",
        "uninstall": "Remove the hooks; the ledger stays",
    },
    "One step at a time": {
        "obpi new": "Write a brief",
        "obpi pipeline": "Start, resume or advance a run",
        "obpi attest": "Give a human's word on the evidence",
        "obpi block": "Record what stops a run",
        "obpi unblock": "Clear a run's blockers",
        "obpi abort": "End a run unfinished",
        "obpi log": "Show who did what, when and why",
        "obpi resolve": "Settle a conflict between two branches",
    },
    "The ledger and its events": {
        "ledger validate": "Check every line and hash",
        "ledger schema": "Print the JSON Schema of the events",
        "ledger repair": "Mend conflict markers and torn lines; restore dropped events",
        "ledger drain": "Deliver pipeline events to the adapter",
        "lifecycle": "Record and deliver a plan's lifecycle events",
        "adapter": "Register, trust and list adapters",
    },
}
COMMANDS = {name: text for group in GROUPS.values() for name, text in group.items()}


def named_by(words: list[str]) -> str | None:
    """The command that these words begin with."""
    for name in COMMANDS:
        if words[: len(name.split())] == name.split():
            return name
    return None


def module_of(name: str) -> ModuleType:
    return import_module("gzhooks.cli.commands." + name.replace(" ", "_"))
