"""What the checks find: a problem, which fails, or an exception, which is listed."""

from typing import Literal

from msgspec import Struct

from gzhooks.hints import Hint
from gzhooks.text import one_line


class CommitProblem(Struct, frozen=True):
    """`commit` is None for the staged files.

    `paths` are from the top of the repository.
    """

    commit: str | None
    code: str
    message: str
    hint: Hint
    paths: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{_label(self.commit)}{self.message}\n{self.hint}"


class Excuse(Struct, frozen=True):
    commit: str | None
    kind: Literal[
        "revert",
        "exempt-author",
        "waiver",
        "attested-later",
        "warning",
        "config",
        "conflict",
    ]
    detail: str
    paths: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{_label(self.commit)}{self.kind}: {one_line(self.detail)}"


def _label(commit: str | None) -> str:
    return f"{commit[:10]} " if commit else ""
