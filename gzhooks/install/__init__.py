"""`gz init`, `gz uninstall` and `gz doctor`: puts the hooks in place, and checks them.

This module has the values that pass between their parts.
"""

from typing import Literal

from msgspec import Struct

from gzhooks.hints import NextCommand


class InitOptions(Struct, frozen=True):
    """The arguments of `gz init`. None is a flag that was given in neither form."""

    folder: str | None
    team: bool | None
    upgrade: bool
    host: list[str]
    shared: bool
    strict: bool
    resident: bool | None
    repo: str | None
    no_git_hooks: bool
    dry_run: bool


class SetupReport(Struct, frozen=True):
    """What `gz init` or `gz uninstall` has to say, as text and as JSON."""

    lines: list[str] = []
    data: dict[str, object] = {}

    def __add__(self, other: "SetupReport") -> "SetupReport":
        return SetupReport(self.lines + other.lines, self.data | other.data)


class Finding(Struct, frozen=True):
    """One line of `gz doctor`. All but `ok` come with a fix.

    A fault means that the pipeline is not working as configured.
    """

    check: str
    status: Literal["ok", "warning", "fault"]
    message: str
    fix: NextCommand | str | None = None
