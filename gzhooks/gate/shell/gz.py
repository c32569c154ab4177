"""What a `gz` command line does that the gate has a rule for."""

from collections.abc import Iterator, Sequence

from gzhooks.gate.shell import UNKNOWN, Shell
from gzhooks.gate.shell.effects import (
    Allow,
    Effect,
    Enter,
    GiveAttestation,
    GiveRejection,
    NeedsAHuman,
    RunGz,
    Unhook,
)
from gzhooks.gate.shell.options import SplitArguments, split
from gzhooks.hints import LEDGER_DRAIN


def gz(args: list[str], shell: Shell, stdin: str) -> Iterator[Effect]:
    """Yield the effects that the table of commands gives for this command line."""
    # Most shell commands run no `gz`, and need not pay for the table.
    from gzhooks.cli_grammar import COMMANDS, find_command

    words = split(args).operands
    command = find_command(words)
    if command is None and words[:1] == ["ledger"]:
        # `gz ledger $ACTION --trust` can only be a drain.
        command = COMMANDS[LEDGER_DRAIN]
    if command is None or shell.cwd == UNKNOWN:
        return
    given = split(args, " ".join(command.options_with_a_value()))
    if given.has("-h", "--help"):
        return
    yield RunGz(shell.cwd)
    operands = given.operands[len(command.words) :]
    if command.for_human and _applies(command.for_human.when, given, operands):
        yield NeedsAHuman(shell.cwd, command.for_human.reason)
    match command.effect:
        case "attests":
            yield GiveAttestation(shell.cwd)
        case "rejects":
            yield GiveRejection(shell.cwd)
        case "removes the hooks" if not given.has("--dry-run"):
            yield Unhook(shell.cwd, f"`gz {command.name}`")
        case "writes a brief":
            yield Allow(shell.cwd, tuple(_allowed(args)))
        case "widens a scope":
            yield Allow(shell.cwd, tuple(operands))
            yield from _enter(shell, given.values("--id"), reopens=True)
        case "enters a run":
            yield from _enter(shell, operands, reopens=False)
        case "reopens a run":
            yield from _enter(shell, operands, reopens=True)
        case "enters a stage" if operands and UNKNOWN not in operands[0]:
            reopens = "implement" in given.values("--from")
            yield Enter(shell.cwd, operands[0], reopens)


def _applies(when: Sequence[str], given: SplitArguments, operands: list[str]) -> bool:
    """True if `when` is empty, or names a given option or the first operand."""
    return not when or given.has(*when) or any(word in when for word in operands[:1])


def _enter(shell: Shell, typed: list[str], *, reopens: bool) -> Iterator[Enter]:
    """Yield the entry into the run that was typed. A reopening needs no id."""
    obpi = next(iter(typed), "")
    if UNKNOWN not in obpi and (obpi or reopens):
        yield Enter(shell.cwd, obpi, reopens)


def _allowed(args: list[str]) -> Iterator[str]:
    """Yield the values of `--allow`, which takes all up to the next option."""
    allowing = False
    for arg in args:
        if arg.startswith("--allow="):
            yield arg.removeprefix("--allow=")
        if arg.startswith("-"):
            allowing = arg == "--allow"
        elif allowing:
            yield arg
