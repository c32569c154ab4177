"""Changes the value in a JSON file, and leaves the rest of its text as it was typed.

That keeps its layout, its escapes and its comments. No maintained library edits JSON in
place.
"""

import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = r"//[^\r\n]*|/\*[\s\S]*?\*/"
# What comes between the previous comma or bracket and an item's value.
_BEFORE_VALUE = re.compile(rf"(\s*)(?:({_STRING})\s*:\s*)?")
_ABSENT: Any = object()


class _Item(NamedTuple):
    """A member of an object or an element of an array, with the text around it."""

    # The space and the comments after the previous comma.
    lead: str
    # A member's key, with its colon.
    label: str
    text: str
    # The space and the comments before the next comma.
    trail: str = ""
    key: str | None = None
    value: Any = None

    def __str__(self) -> str:
        return self.lead + self.label + self.text + self.trail


def without_comments(text: str) -> str:
    """JSON with each `//` or `/* */` comment turned into as many spaces."""

    def blanked(found: re.Match[str]) -> str:
        return found[0] if found[0].startswith('"') else " " * len(found[0])

    return re.sub(f"{_STRING}|{_COMMENT}", blanked, text)


def with_value(text: str, value: object) -> str:
    """The text of a valid or empty JSON file, changed to hold this value."""
    if not without_comments(text).strip():
        text = f"{text}\n{{}}\n".lstrip()
    plain = without_comments(text)
    indented = re.search(r"^[ \t]+(?=\S)", text, re.MULTILINE)
    step = indented[0] if indented else "  "
    start, end = len(plain) - len(plain.lstrip()), len(plain.rstrip())
    changed = _changed(text[start:end], json.loads(plain), value, "", step)
    return text[:start] + changed + text[end:]


def _changed(text: str, old: Any, new: Any, margin: str, step: str) -> str:
    """The text of a value, changed from `old` to `new`.

    `margin` is the indent of the line on which it starts, and `step` that of one level.
    """
    if old == new:
        return text
    if type(old) is not type(new) or not isinstance(old, dict | list):
        return _joined(_comments_in(text), _written(new, margin, step))

    items, tail = _split(text)
    inner = (_margin_of(items[0].lead) if items else "") or margin + step
    on_one_line = _is_plain_list(new) and "\n" not in text
    body = _Members(len(items), tail, None if on_one_line else inner)
    for item, key, value in _paired(items, new):
        if item is None:
            body.add(key, _written(value, inner, step))
        elif value is _ABSENT:
            body.drop(item)
        else:
            changed = _changed(item.text, item.value, value, inner, step)
            body.keep(item._replace(text=changed))
    return text[0] + body.text(margin) + text[-1]


class _Members:
    """Builds the text between two brackets, from old and new items in their order."""

    def __init__(self, old_items: int, tail: str, indent: str | None) -> None:
        """`tail` follows the last old item. With no `indent`, new ones share a line."""
        self._old_items_left, self._tail = old_items, tail
        self._new_line = None if indent is None else f"\n{indent}"
        self._items: list[_Item] = []
        # The comments of what is dropped, until there is a place for them.
        self._comments = ""
        self._has_grown = False

    def keep(self, item: _Item) -> None:
        self._old_items_left -= 1
        self._append(item)

    def drop(self, item: _Item) -> None:
        self._old_items_left -= 1
        self._comments += _comments_in(str(item))

    def add(self, key: str | None, text: str) -> None:
        if not self._old_items_left and self._tail.strip():
            # A comment after the last item stays on its line.
            comment = self._tail.rstrip()
            self._comments = _joined(self._comments, comment)
            self._tail = self._tail.removeprefix(comment)
        lead = self._new_line or (" " if self._items else "")
        label = "" if key is None else f"{_written(key, '', '')}: "
        self._append(_Item(lead, label, text))
        self._has_grown = True

    def text(self, margin: str) -> str:
        """The whole text. `margin` is the indent of a closing bracket on a new line."""
        items, tail, new_line = self._items, self._tail, self._new_line
        if self._has_grown and new_line and "\n" not in tail:
            # It was on one line, and now gets a line for each item.
            items = [
                each._replace(lead=each.lead.rstrip() + new_line) for each in items
            ]
            tail = f"{tail.rstrip()}\n{margin}"
        text = ",".join(map(str, items)) + _joined(self._comments, tail)
        return text if text.strip() else ""

    def _append(self, item: _Item) -> None:
        self._items.append(item._replace(lead=_joined(self._comments, item.lead)))
        self._comments = ""


def _split(text: str) -> tuple[list[_Item], str]:
    """The items of an object or an array, and the text between the last and its end."""
    plain, decoder = without_comments(text), json.JSONDecoder()
    items: list[_Item] = []
    start = 1
    while plain[start:-1].strip():
        before = _BEFORE_VALUE.match(plain, start)
        assert before
        value, end = decoder.raw_decode(plain, before.end())
        lead, label = text[start : before.end(1)], text[before.end(1) : before.end()]
        key = json.loads(before[2]) if before[2] else None
        comma = plain.find(",", end)
        trail = text[end:comma] if comma >= 0 else ""
        items.append(_Item(lead, label, text[before.end() : end], trail, key, value))
        start = comma + 1 if comma >= 0 else end
    return items, text[start:-1]


def _paired(items: list[_Item], new: Any) -> Iterator[tuple[_Item | None, Any, Any]]:
    """Each old item or None, with the key and the value that take its place."""
    if isinstance(new, dict):
        # Of two members with one key, the last counts.
        last = {item.key: item for item in items}
        for item in items:
            is_hidden = item is not last[item.key] and item.key in new
            value = item.value if is_hidden else new.get(item.key, _ABSENT)
            yield item, item.key, value
        yield from ((None, key, new[key]) for key in new if key not in last)
        return
    before = [json.dumps(item.value, sort_keys=True) for item in items]
    after = [json.dumps(value, sort_keys=True) for value in new]
    for _, i, j, k, m in SequenceMatcher(None, before, after).get_opcodes():
        for item, value in zip_longest(items[i:j], new[k:m], fillvalue=_ABSENT):
            yield None if item is _ABSENT else item, None, value


def _written(value: object, margin: str, step: str) -> str:
    indent = None if _is_plain_list(value) else step
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    return text.replace("\n", f"\n{margin}")


def _is_plain_list(value: object) -> bool:
    """True for an array with no object or array in it, which goes on one line."""
    if not isinstance(value, list):
        return False
    return not any(isinstance(each, dict | list) for each in value)


def _margin_of(lead: str) -> str:
    """The indent of the line that the text ends on. Empty if it has only one line."""
    found = re.search(r"\n([ \t]*)[^\n]*\Z", lead)
    return found[1] if found else ""


def _comments_in(text: str) -> str:
    """The text's comments, each with the space before it."""
    found = re.findall(rf"{_STRING}|(\s*(?:{_COMMENT}))", text)
    joined = ""
    for comment in filter(None, found):
        joined = _joined(joined, comment)
    return joined


def _joined(comments: str, text: str) -> str:
    """The comments and then the text, on a new line if they end in a `//` comment."""
    is_open = without_comments(f"{comments}.").endswith(" ")
    return f"{comments}\n{text}" if is_open and text[:1] != "\n" else comments + text
