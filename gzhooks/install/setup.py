"""What `gz init`, `uninstall`, `doctor` and `demo` ask of each host.

A host's folder has a `host.py` that defines `HOST`, an instance of its own subclass.
"""

from abc import ABC, abstractmethod
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from typing import Literal

from msgspec import Struct

from gzhooks.hints import NextCommand
from gzhooks.install.planned_files import PlannedFiles
from gzhooks.project.layout import Project


class Finding(Struct, frozen=True):
    """One line of `gz doctor`. All but `ok` come with a fix.

    A fault means that the pipeline is not working as configured.
    """

    check: str
    status: Literal["ok", "warning", "fault"]
    message: str
    fix: NextCommand | str | None = None


# The name under which a check is reported if it cannot finish, and the check.
DoctorCheck = tuple[str, Callable[[Project], Iterable[Finding]]]


class SetupReport(Struct, frozen=True):
    """What a host adds to the answer of `gz init`, as text and as JSON."""

    lines: list[str] = []
    data: dict[str, object] = {}


class TrialWrite(Struct, frozen=True):
    """How a host would ask the gate about a write, and the exit code of a refusal."""

    shell_command: str
    payload: bytes
    refused: int


class Host(ABC):
    # How `gz init --host` names it. Empty for a host that is no agent.
    name = ""

    def add_options(self, parser: ArgumentParser) -> None:  # noqa: B027
        """Add this host's own options to `gz init`."""

    @abstractmethod
    def plan_install(self, files: PlannedFiles, options: Namespace) -> SetupReport:
        """Plan the files that register our hooks, keeping all else that they hold."""

    def activate(self, project: Project, options: Namespace) -> SetupReport:
        """Do what remains once the files are written. A dry run never gets here."""
        return SetupReport()

    @abstractmethod
    def plan_removal(self, files: PlannedFiles) -> None:
        """Plan the same files without our hooks."""

    def deactivate(self, root: str) -> list[str]:
        """Undo `activate` once the files are written. Returns what to tell the user."""
        return []

    @abstractmethod
    def checks(self) -> list[DoctorCheck]:
        """The checks that `gz doctor` runs for this host. They change nothing."""

    def trial_write(self, path: str, text: str) -> TrialWrite | None:
        """For `gz demo`, which plays the first host that offers this."""
        return None


def all_hosts() -> list[Host]:
    from importlib import import_module

    names = ("claude", "codex", "copilot", "gemini", "git_setup")
    return [import_module(f"gzhooks.install.{name}").HOST for name in names]
