"""The paths that a reader would take from a brief's Allowed Paths.

People write that section freely, so it is read in three steps. `_entries` cuts it into
bullets, lines and table rows. `entry_paths` takes the paths from each of those. If that
gives nothing, the front matter and then any mention of a path stand in.

A brief that gives no path allows every path, so in doubt the narrower reading wins.
"""

import re
from collections.abc import Iterator

from markdown_it.token import Token

from gzhooks.briefs.entry_paths import (
    NEGATION,
    bare_paths,
    listed_paths,
    mentioned_paths,
)
from gzhooks.briefs.markdown import MarkdownDocument

# Comments, text that is struck out, a check box, and a bullet typed as a character.
_DECORATION = re.compile(r"<!--.{0,2000}?-->|~~.{0,2000}?~~|^\[[ xX]\] |^[-\u2022] ")
_LINK = re.compile(r"(?<![^\s*])\[([^\[\]]+)\]\([^()]*\)")
_INTRODUCES_A_LIST = re.compile(r"[:*]$|\bfollowing\b")
_ABOUT_THE_REST = re.compile(
    r"\b(?:outside|beyond|listed|other|only|else)\b", re.IGNORECASE
)
# `report-<timestamp>.json` names any such file.
_PLACEHOLDER = re.compile(r"<[^<>/]*>")


def allowed_paths(document: MarkdownDocument) -> tuple[str, ...]:
    """Patterns in the order given. One that starts with `!` is an exclusion."""
    entries = list(_entries(document))
    paths = [path for entry in entries for path in listed_paths(entry)]
    if not paths:
        paths = document.items("allowlist") or document.items("allowed_paths")
    if _allows_nothing(paths):
        mentioned = [path for entry in entries for path in mentioned_paths(entry)]
        paths = mentioned + paths
    if paths and _allows_nothing(paths):
        paths = ["**", *paths]
    patterns = [_PLACEHOLDER.sub("*", path) for path in paths]
    return tuple(dict.fromkeys(patterns))


def _allows_nothing(paths: list[str]) -> bool:
    return all(path.startswith("!") for path in paths)


def section_tokens(document: MarkdownDocument) -> list[Token]:
    return document.section(r"allowed[ _-]?paths?\b", without=NEGATION.pattern)


def _entries(document: MarkdownDocument) -> Iterator[str]:
    """The section's entries, less those that a line such as "Denied:" stands over."""
    # The level of the denial that is in force, if one is.
    denied_at: int | None = None
    for line, level in _lines(section_tokens(document)):
        entry = _undecorated(line)
        is_prose = "`" not in entry and not bare_paths(entry)
        # A denial ends at its bullet's next sibling or, outside a list, at more prose.
        if denied_at is not None and level <= denied_at and (level or is_prose):
            denied_at = None
        if denied_at is not None:
            continue
        if is_prose and _denies_what_follows(entry):
            denied_at = level
        else:
            yield entry


def _lines(tokens: list[Token]) -> Iterator[tuple[str, int]]:
    """Each bullet, line of prose or code, and table row, with its depth."""
    for index, token in enumerate(tokens):
        opener = tokens[index - 1]
        if token.type in ("fence", "code_block"):
            for line in token.content.splitlines():
                yield line, token.level
        elif token.type == "inline" and opener.level == 0:
            for line in token.content.splitlines():
                yield line, token.level - 1
        elif token.type == "inline" and opener.type == "paragraph_open":
            # A bullet is one entry, however its text is wrapped.
            yield token.content, opener.level
        elif token.type == "td_open" and opener.type == "tr_open":
            # A cell is three tokens. The first two cells read as "path - description".
            cells = tokens[index + 1 : index + 5 : 3]
            texts = [cell.content for cell in cells if cell.type == "inline"]
            yield " - ".join(texts), token.level


def _undecorated(line: str) -> str:
    text = " ".join(line.split())
    text = _DECORATION.sub("", text)
    return _LINK.sub(r"\1", text).strip()


def _denies_what_follows(line: str) -> bool:
    if not (_INTRODUCES_A_LIST.search(line) and NEGATION.search(line)):
        return False
    # "Change nothing that is not listed here:" introduces the allowed paths.
    return not _ABOUT_THE_REST.search(line)
