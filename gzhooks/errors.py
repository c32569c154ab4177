"""The exception for every refusal, and the callback that shows the user a note."""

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
        # The short name of each run that the message may mention, by its id.
        self.names: dict[str, str] = {}

    @property
    def message_for_people(self) -> str:
        """The message, whose first line calls each run by its name."""
        headline, newline, rest = self.message.partition("\n")
        words = []
        for word in headline.split(" "):
            bare = word.rstrip(".,:")
            words.append(self.names.get(bare, bare) + word[len(bare) :])
        return " ".join(words) + newline + rest

    def __str__(self) -> str:
        return f"{self.message}\n{self.hint}"
