"""`gz ci`: the audit as a job on GitHub or GitLab.

A forge's module reads the range from the job's environment, and reports in the forge's
own forms. `check.py` runs the audit in between. Only `api.py` talks to the forge, for
`approvals.py`. This module has the values that pass between them.

The checkout is a stranger's. We read only git's objects, and run nothing from it.
"""

from collections.abc import Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple, Protocol

from msgspec import Struct

from gzhooks.pipeline.events import Flag

# `gz init` and `gz doctor` load this package, and do not need the audit.
if TYPE_CHECKING:
    from gzhooks.audit.problems import CommitProblem


class PullRequest(Struct, frozen=True):
    """What decides whether a review of a pull request counts."""

    number: int
    author: str | None
    # Its last commit.
    head: str


class CiRange(Struct, frozen=True):
    """The commits that a job is for, as its environment names them."""

    tip: str
    # The target's commit when the job was made, and its branch, which may have moved.
    base: str | None
    branch: str | None = None
    # In a merge queue, each request has passed by itself.
    is_queue: bool = False
    request: PullRequest | None = None


class Annotation(NamedTuple):
    """A problem or a warning, at one place."""

    is_problem: bool
    title: str
    message: str
    path: str | None = None
    line: int | None = None


class Forge(Protocol):
    """What `gz ci` asks of a forge's module."""

    # The job's setting that checks out all history.
    FULL_HISTORY: str

    def read_range(self) -> CiRange: ...

    def publish(self, top: str, annotations: list[Annotation], summary: str) -> str:
        """Write the forge's files. Returns any commands for the job's log."""

    def for_log(self, text: str) -> str:
        """The text, spelled so that the forge takes none of it for a command."""


def annotations_for(
    problems: Sequence["CommitProblem"], flags: Sequence[Flag]
) -> list[Annotation]:
    """An annotation for each file of each problem, and then for each warning.

    A forge shows only the first few, so every problem comes once before any repeats.
    """
    by_problem = [
        [
            Annotation(True, each.code, f"{each.message}\n{each.hint}", path)
            for path in each.paths or [None]
        ]
        for each in problems
    ]
    found = [each for turn in zip_longest(*by_problem) for each in turn if each]
    for flag in flags:
        if flag.is_warning:
            found.append(
                Annotation(False, flag.kind, flag.message, flag.path, flag.line)
            )
    return found
