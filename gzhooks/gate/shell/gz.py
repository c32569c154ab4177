"""The gz commands that are not an agent's to run alone."""

from collections.abc import Iterator

from gzhooks.gate.shell.effect import (
    UNKNOWN,
    Allow,
    Effect,
    Enter,
    GiveAttestation,
    NeedsAHuman,
    Shell,
    Unhook,
)
from gzhooks.gate.shell.options import split
from gzhooks.project.layout import SIGNERS

_TRUSTS_AN_ADAPTER = "This lets a program be run, and be sent the project's events"


def gz(args: list[str], shell: Shell, stdin: str) -> Iterator[Effect]:
    given = split(args, "--from --id --verify --base --timeout")
    if shell.cwd == UNKNOWN or given.has("-h", "--help"):
        return
    match given.operands:
        case ["done", *_] | ["obpi", "attest", *_]:
            yield GiveAttestation(shell.cwd)
        case ["signers", "add" | "remove", *_]:
            yield NeedsAHuman(shell.cwd, f"{SIGNERS} says who may sign")
        case ["adapter", "add" | "trust", *_]:
            yield NeedsAHuman(shell.cwd, _TRUSTS_AN_ADAPTER)
        case ["ledger" | "lifecycle", *_] if given.has("--trust"):
            yield NeedsAHuman(shell.cwd, _TRUSTS_AN_ADAPTER)
        case ["ledger", "repair", *_] if given.has("--set-aside"):
            yield NeedsAHuman(shell.cwd, "This gives up events that no commit holds")
        case ["uninstall", *_] if not given.has("--dry-run"):
            yield Unhook(shell.cwd, "`gz uninstall`")
        case ["start", *_] | ["obpi", "new", *_]:
            yield Allow(shell.cwd, tuple(_allowed(args)))
        case ["obpi", "pipeline", obpi, *_] if UNKNOWN not in obpi:
            yield Enter(shell.cwd, obpi, reopens="implement" in given.values("--from"))
        case ["allow", *patterns]:
            yield Allow(shell.cwd, tuple(patterns))
            yield from _enter(shell, given.values("--id"), reopens=True)
        case ["reopen" | "resume" | "verify" as word, *typed]:
            yield from _enter(shell, typed, reopens=word == "reopen")


def _enter(shell: Shell, typed: list[str], *, reopens: bool) -> Iterator[Enter]:
    obpi = next(iter(typed), "")
    if UNKNOWN not in obpi and (obpi or reopens):
        yield Enter(shell.cwd, obpi, reopens)


def _allowed(args: list[str]) -> Iterator[str]:
    """`--allow` takes every argument up to the next option."""
    allowing = False
    for arg in args:
        if arg.startswith("--allow="):
            yield arg.removeprefix("--allow=")
        if arg.startswith("-"):
            allowing = arg == "--allow"
        elif allowing:
            yield arg
