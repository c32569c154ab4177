"""The one exception that users see."""


class GzError(Exception):
    """A refusal or a failed check: what happened and why, then what to do about it."""

    def __init__(self, code: str, message: str, hint: str) -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\n{self.hint}"


def then_run(advice: str, command: str) -> str:
    """A hint whose last line is the command to type."""
    return f"{advice}\n  {command}"
