"""Adds patterns to a brief's Allowed Paths, and changes nothing else in it.

People write that section freely, so each way of adding to it is tried in turn. The
first whose result reads back as the wider scope wins.
"""

import re
from collections.abc import Iterator

from gzhooks.briefs.allowed_paths import allowed_paths, section_tokens
from gzhooks.briefs.markdown import MarkdownDocument
from gzhooks.config.planned import saved_like, with_plain_newlines


def with_patterns(saved: str, patterns: tuple[str, ...]) -> str | None:
    """The brief's new text, or None if there is no way to list the patterns."""
    text = with_plain_newlines(saved).removesuffix("\n") + "\n"
    document = MarkdownDocument(text)
    present = allowed_paths(document)
    # A repeat would be dropped, and so could not overrule an exclusion after it.
    new = [f"./{each}" if each in present else each for each in patterns]
    for attempt in _attempts(text, document, present, new):
        if allowed_paths(MarkdownDocument(attempt)) == (*present, *new):
            return saved_like(saved, attempt)
    return None


def _attempts(
    text: str, document: MarkdownDocument, present: tuple[str, ...], new: list[str]
) -> Iterator[str]:
    lines = re.findall(r".*\n", text)
    # The parser counts lines from the end of the front matter.
    offset = len(lines) - document.body.removesuffix("\n").count("\n") - 1
    for token in reversed(section_tokens(document)):
        if token.type == "bullet_list_open" and token.level == 0 and token.map:
            end = offset + token.map[1]
            before = "".join(lines[:end])
            listing = before.rstrip("\n") + "\n"
            bullets = _bullets(new, token.markup)
            yield listing + bullets + before[len(listing) :] + "".join(lines[end:])
    # Several sections of this name are read as one, and overrule the front matter.
    yield f"{text}\n## Allowed Paths\n\n{_bullets(new)}"
    yield f"{text}\n## Allowed Paths\n\n{_bullets([*present, *new])}"


def _bullets(patterns: list[str], mark: str = "-") -> str:
    return "".join(f"{mark} `{pattern}`\n" for pattern in patterns)
