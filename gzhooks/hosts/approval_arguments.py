"""What a person may type after a host's approval command."""

import re
import shlex
from typing import NamedTuple

from gzhooks.errors import GzError
from gzhooks.hints import Hint
from gzhooks.text import one_line

CODE_LENGTH = 8
# A mistyped code should be called one, and not be looked up as an id.
_LIKE_A_CODE = rf"(?i)[0-9a-f]{{{CODE_LENGTH}}}|(?=.*\d)[0-9a-f]{{4,}}"


class TypedRequest(NamedTuple):
    obpi: str | None = None
    code: str | None = None
    wants_diff: bool = False
    take_all: bool = False
    message: str | None = None


def parse_request(command: str, arguments: str) -> TypedRequest:
    """The message is the rest of the line, so it needs no quotes."""
    words, *rest = re.split(r"(?:^|\s)(?:-m|--message)(?:\s|$)", arguments, maxsplit=1)
    request = TypedRequest(message=_unquoted(rest[0].strip()) if rest else None)
    if request.message == "":
        raise _misuse(command, "-m needs a message")
    for word in words.split():
        if word == "diff":
            request = request._replace(wants_diff=True)
        elif word in ("all", "--all"):
            request = request._replace(take_all=True)
        elif re.fullmatch(_LIKE_A_CODE, word) and not request.code:
            request = request._replace(code=word.lower())
        elif not word.startswith("-") and not request.obpi:
            request = request._replace(obpi=word)
        else:
            raise _misuse(command, f"it does not take `{one_line(word)}`")
    if request.code and (request.wants_diff or request.take_all):
        raise _misuse(command, "a code goes with neither `diff` nor `all`")
    return request


def _unquoted(message: str) -> str:
    try:
        words = shlex.split(message)
    except ValueError:
        return message
    is_quoted = len(words) == 1 and message.startswith(("'", '"'))
    return words[0].strip() if is_quoted else message


def _misuse(command: str, fault: str) -> GzError:
    return GzError("USAGE", f"{command} did nothing, as {fault}.", usage(command))


def usage(command: str) -> Hint:
    return Hint(f"Its form is: {command} [ID] [diff | all | CODE] [-m MESSAGE]")
