"""MERGED: write this module's docstring."""

import json
import re
from typing import NamedTuple

from gzhooks.install.planned_files import json_like

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = r"//[^\r\n]*|/\*[\s\S]*?\*/"


class _Member(NamedTuple):
    """Where a key and its value lie in the text."""

    start: int
    end: int


class CommentInTheWay(ValueError):
    """The value that would be replaced has a comment inside it."""


def without_comments(text: str) -> str:
    """Each comment becomes as many spaces, so that all else keeps its position."""

    def blanked(found: re.Match[str]) -> str:
        return found[0] if found[0].startswith('"') else " " * len(found[0])

    return re.sub(f"{_STRING}|{_COMMENT}", blanked, text)


def with_member(text: str, key: str, value: object) -> str:
    """The object's text with one top-level key set, or removed if `value` is None."""
    plain = without_comments(text)
    members = _members(plain)
    written = "" if value is None else _written(plain, key, value)
    if key not in members:
        opening = plain.index("{") + 1
        comma = "," if members else "\n"
        return f"{text[:opening]}\n{_indent(plain)}{written}{comma}{text[opening:]}"

    start, end = members[key]
    if text[start:end] != plain[start:end]:
        raise CommentInTheWay
    if value is not None:
        return text[:start] + written + text[end:]
    # One comma goes with it: the one after it or, for the last key, the one before.
    comma_at = plain.find(",", end)
    if comma_at < 0:
        comma_at = plain.rfind(",", 0, start)
    line_start = len(text[:start].rstrip(" \t").removesuffix("\n"))
    ends_a_comment = text[line_start - 1] != plain[line_start - 1]
    dropped = {comma_at, *range(start if ends_a_comment else line_start, end)}
    return "".join(each for at, each in enumerate(text) if at not in dropped)


def _members(plain: str) -> dict[str, _Member]:
    """The top-level keys of an object that is known to be valid."""
    decoder = json.JSONDecoder()
    next_key = re.compile(rf"\s*[{{,]\s*({_STRING})\s*:\s*")
    members = {}
    found = next_key.match(plain)
    while found:
        _, end = decoder.raw_decode(plain, found.end())
        members[json.loads(found[1])] = _Member(found.start(1), end)
        found = next_key.match(plain, end)
    return members


def _written(plain: str, key: str, value: object) -> str:
    lines = json_like(f'{_indent(plain)}"', {key: value}).split("\n")
    return "\n".join(lines[1:-2]).lstrip()


def _indent(plain: str) -> str:
    indented = re.search(r'^[ \t]+(?=")', plain, re.MULTILINE)
    return indented[0] if indented else "  "
