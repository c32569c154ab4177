"""Reads what a person types after `/gz-done`.

A prompt is no shell, so free text needs no quotes: it runs up to the next option.
"""

import re
import shlex
from typing import NamedTuple

from gzhooks.agents import CLAUDE_APPROVAL
from gzhooks.errors import GzError
from gzhooks.hints import Hint
from gzhooks.text import one_line

COMMAND = CLAUDE_APPROVAL.typed
USAGE = Hint(
    f"Its form is: {COMMAND} [ID] [diff | since | all | again | CODE] "
    "[--despite REASON] [-m MESSAGE]\n"
    f"To send the work back: {COMMAND} [ID] reject REASON [--at PATH:LINE TEXT]..."
)
CODE_LENGTH = 8
# A mistyped code should be called one, and not be looked up as an id.
_LIKE_A_CODE = rf"(?i)[0-9a-f]{{{CODE_LENGTH}}}|(?=.*\d)[0-9a-f]{{4,}}"
_REVIEW = r"""(?sx)
    (?P<words> .*? )
    # In quotes, a reason may hold `-m`.
    ( (^|\s) --despite (?P<despite> \s+ ('[^']*' | "[^"]*" | \\')+ \s*? | \s.*? | ) )?
    ( (^|\s) (-m|--message) (?P<message> \s.* | ) )?
"""
_REJECTION = r"(?s)\s*(?:([^\s-]\S*)\s+)??(?i:reject)(?:[:,]?\s+|$)(?:-m\s)?(.*)"
# In this prompt, `@` completes a path.
_COMMENT = r"""(?s)\s*@?("[^"]+"\S*|'[^']+'\S*|\S+)\s+(\S.*)"""


class TypedRequest(NamedTuple):
    obpi: str | None = None
    code: str | None = None
    # `diff` or `since`, if one was typed.
    patch: str | None = None
    take_all: bool = False
    again: bool = False
    despite: str | None = None
    message: str | None = None


class TypedRejection(NamedTuple):
    obpi: str | None
    reason: str
    # Each is a place and its text.
    comments: list[tuple[str, str]]


def is_rejection(arguments: str) -> bool:
    return re.fullmatch(_REJECTION, arguments) is not None


def parse_arguments(arguments: str) -> TypedRequest | TypedRejection:
    """What the words ask for. Raises if they fit no form of the command."""
    # A reason may hold any of the other words, so this is looked for first.
    rejection = re.fullmatch(_REJECTION, arguments)
    return _rejection(*rejection.groups()) if rejection else _request(arguments)


def _request(arguments: str) -> TypedRequest:
    parts = re.fullmatch(_REVIEW, arguments)
    assert parts, "Any text fits."
    despite, message = (
        None if text is None else _unquoted(text)
        for text in parts.group("despite", "message")
    )
    if message == "":
        raise _misuse("-m needs a message")
    if despite == "":
        raise _misuse("--despite needs a reason")
    request = TypedRequest(despite=despite, message=message)
    for word in parts["words"].split():
        if word in ("diff", "since"):
            request = request._replace(patch=word)
        elif word == "again":
            request = request._replace(again=True)
        elif word in ("all", "--all"):
            request = request._replace(take_all=True)
        elif re.fullmatch(_LIKE_A_CODE, word) and not request.code:
            request = request._replace(code=word.lower())
        elif not word.startswith("-") and not request.obpi:
            request = request._replace(obpi=word)
        else:
            raise _misuse(f"it does not take `{one_line(word)}`")
    if request.code and (request.patch or request.take_all):
        raise _misuse("a code goes with none of `diff`, `since` and `all`")
    return request


def _rejection(obpi: str | None, words: str) -> TypedRejection:
    reason, *typed = re.split(r"(?:^|\s)--at(?=\s|$)", words)
    comments = []
    for each in typed:
        found = re.fullmatch(_COMMENT, each)
        if found is None:
            raise _misuse("--at needs a place and a comment")
        place = re.sub(r"""^(["'])(.*)\1""", r"\2", found[1])
        comments.append((place, _unquoted(found[2])))
    if not (_unquoted(reason) or comments):
        raise _misuse("`reject` needs a reason")
    return TypedRejection(obpi, _unquoted(reason), comments)


def _unquoted(typed: str) -> str:
    """The text without the quotes around it, if it has any."""
    text = typed.strip()
    try:
        words = shlex.split(text)
    except ValueError:
        return text
    is_quoted = len(words) == 1 and text.startswith(("'", '"'))
    return words[0].strip() if is_quoted else text


def _misuse(fault: str) -> GzError:
    return GzError("USAGE", f"{COMMAND} did nothing, as {fault}.", USAGE)
