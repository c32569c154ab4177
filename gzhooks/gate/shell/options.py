"""Splits a program's arguments into options and operands, as getopt does."""

from msgspec import Struct


class Arguments(Struct):
    options: list[tuple[str, str]] = []
    operands: list[str] = []

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.options if name in names]

    def has(self, *names: str) -> bool:
        return bool(self.values(*names))


def split(
    args: list[str], valued: str = "", *, attached: str = "", in_front: bool = False
) -> Arguments:
    """Read `args`, given the options that take a value and those whose optional value must be attached.

    With `in_front`, the first operand ends the options, as it does for a program that runs another.
    """
    takes_value, takes_rest = valued.split(), attached.split()
    found, rest = Arguments(), iter(args)
    for arg in rest:
        if arg == "--":
            found.operands += rest
        elif arg.startswith("--"):
            name, equals, value = arg.partition("=")
            found.options.append(
                (name, next(rest, "") if name in takes_value and not equals else value)
            )
        elif arg.startswith("-") and arg != "-":
            for after, letter in enumerate(arg[1:], 2):
                name = f"-{letter}"
                if name in takes_value or name in takes_rest:
                    found.options.append(
                        (
                            name,
                            arg[after:]
                            or (next(rest, "") if name in takes_value else ""),
                        )
                    )
                    break
                found.options.append((name, ""))
        else:
            found.operands += [arg, *rest] if in_front else [arg]
    return found
