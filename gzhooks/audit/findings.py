"""A problem, which fails a check."""

from msgspec import Struct

from gzhooks.hints import Hint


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
        label = f"{self.commit[:10]} " if self.commit else ""
        return f"{label}{self.message}\n{self.hint}"
