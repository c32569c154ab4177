"""How the layers below the command line speak to the user."""

from collections.abc import Callable

from gzhooks.hints import Hint

# Shows the user a note besides the answer, such as a warning.
Tell = Callable[[str], None]


class GzError(Exception):
    """A refusal or a failed check: what happened and why, then what to do about it."""

    def __init__(self, code: str, message: str, hint: Hint | str) -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = Hint(hint) if isinstance(hint, str) else hint

    def __str__(self) -> str:
        return f"{self.message}\n{self.hint}"
