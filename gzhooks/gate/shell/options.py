"""Splits a program's arguments into options and operands, as getopt does.

A long option may be cut short, as `--rec` is. If that leaves it ambiguous, the program
stops with an error, so it does not matter which option we take it for.
"""

from collections.abc import Iterable, Iterator

from msgspec import Struct


class SplitArguments(Struct):
    # Each option's name and its value, which is empty for a flag.
    options: list[tuple[str, str]] = []
    operands: list[str] = []

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.options if _spells(name, names)]

    def has(self, *names: str) -> bool:
        return bool(self.values(*names))


def split(
    args: list[str], valued: str = "", *, attached: str = "", in_front: bool = False
) -> SplitArguments:
    """Sort the arguments into options and operands.

    `valued` names the options that take a value, as in `-m text` or `-mtext`.
    `attached` names those whose value is optional, and so counts only in `-i.bak`. With
    `in_front`, the first operand ends the options, as for a program that runs another.
    """
    takes_value, takes_attached = valued.split(), attached.split()
    found = SplitArguments()
    rest = iter(args)
    for arg in rest:
        if arg == "--":
            found.operands += rest
        elif arg.startswith("--"):
            name, equals, value = arg.partition("=")
            if not equals and _spells(name, takes_value):
                value = next(rest, "")
            found.options.append((name, value))
        elif arg.startswith("-") and arg != "-":
            found.options += _short_options(arg, rest, takes_value, takes_attached)
        else:
            found.operands.append(arg)
            if in_front:
                found.operands += rest
    return found


def _spells(typed: str, names: Iterable[str]) -> bool:
    """Whether the typed option is one of these, in full or cut short."""
    if typed.startswith("--") and typed != "--":
        return any(name.startswith(typed) for name in names)
    return typed in names


def _short_options(
    arg: str, rest: Iterator[str], takes_value: list[str], takes_attached: list[str]
) -> Iterator[tuple[str, str]]:
    """The options in a cluster such as `-am`. One that takes a value ends it."""
    for index in range(1, len(arg)):
        name = f"-{arg[index]}"
        if name in takes_value:
            yield name, arg[index + 1 :] or next(rest, "")
            return
        if name in takes_attached:
            yield name, arg[index + 1 :]
            return
        yield name, ""
