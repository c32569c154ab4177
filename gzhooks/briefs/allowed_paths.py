"""Reads a brief's Allowed Paths as a person would, and adds to them.

People write that section freely, so it is read in three steps. `_entries` cuts it into
bullets, lines and table rows. `_listed_paths` takes the paths from each of those. If
that gives nothing, the front matter and then any mention of a path are used instead.

An entry lists its paths first, bare or in backticks, and may then describe them:

    `src/auth/` and `tests/auth/` (except `tests/auth/data/`) - uses `src/db.py`

That gives two paths and one exclusion. `src/db.py` is only part of the description.

A brief that gives no path allows every path, so of two readings the narrower one wins.
"""

import re
from collections.abc import Iterator

from markdown_it.token import Token

from gzhooks.briefs.markdown import MarkdownDocument
from gzhooks.text import file_bytes, file_text

_NEGATION = re.compile(
    r"\b(?:not|never|no|\w+n't|except|exclu\w+|denied|forbidden|avoid"
    r"|read[ -]only|off[ -]limits|out of)\b",
    re.IGNORECASE,
)
_EXCEPTION = re.compile(r"\b(?:except|excluding|but not)\b", re.IGNORECASE)
# All that follows a path, if it takes the path back. "Do not change its API" does not.
_WITHDRAWAL = re.compile(
    r"\W*(?:is |are )?(?:read[ -]only|off[ -]limits|out of scope|denied|forbidden|"
    r"(?:\w+ )?(?:not|never|\w+n't) (?:be )?(?:touch|edit|modif|chang)\w*"
    r"(?: it| this| these)?)\W*",
    re.IGNORECASE,
)
_CODE = re.compile(r"`+([^`]+)`+")
# A description starts at a dash, an arrow, a hash, a colon or a full stop.
_DESCRIPTION = re.compile(
    r"[\u2013\u2014\u2192]|(?:^|\s)(?:-{1,3}|->|#)(?:\s|$)|:(?:\s|$)|\.\s"
)
# What may come before a bullet's first path: a label, or words that only introduce it.
_LEAD_IN = re.compile(
    r"[^`]{0,40}:\W*|(?:\W|\b(?:new|add|create|modify|edit|update|delete|remove|"
    r"only|all|any|everything|anything|the|files?|folder|directory|tests?|"
    r"in|under|below)\b)*",
    re.IGNORECASE,
)
# What may come between two paths of one list, in backticks and without.
_JOIN = re.compile(r"\W*(?:(?:and|or|plus)\b.{0,20})?", re.IGNORECASE)
_BARE_JOIN = re.compile(r"[,;] ?(?![^{]{0,200}\})| and ")
# As in "`*.py` files under `src/`".
_WITHIN = re.compile(r" (?:files )?(?:in|under|below) ")
_NOT_A_FOLDER = ("none", "tbd", "todo", "all", "any", "everything")
# The patterns above get no more text than this, since they can be slow on a long one.
_LONGEST_PHRASE = 200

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
    """The brief's patterns, in its order. One that starts with `!` is an exclusion."""
    entries = list(_entries(document))
    paths = [path for entry in entries for path in _listed_paths(entry)]
    if not paths:
        paths = document.items("allowlist") or document.items("allowed_paths")
    if _allows_nothing(paths):
        mentioned = [path for entry in entries for path in _mentioned_paths(entry)]
        paths = mentioned + paths
    if paths and _allows_nothing(paths):
        paths = ["**", *paths]
    patterns = [_PLACEHOLDER.sub("*", path) for path in paths]
    return tuple(dict.fromkeys(patterns))


def _allows_nothing(paths: list[str]) -> bool:
    return all(path.startswith("!") for path in paths)


def _section_tokens(document: MarkdownDocument) -> list[Token]:
    return document.section(r"allowed[ _-]?paths?\b", without=_NEGATION.pattern)


def _entries(document: MarkdownDocument) -> Iterator[str]:
    """The section's entries, less those that come under a line such as "Denied:"."""
    # The level of the denial that is in force, if one is.
    denied_at: int | None = None
    for line, level in _lines(_section_tokens(document)):
        entry = _undecorated(line)
        is_prose = "`" not in entry and not _bare_paths(entry)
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
    if not (_INTRODUCES_A_LIST.search(line) and _NEGATION.search(line)):
        return False
    # "Change nothing that is not listed here:" introduces the allowed paths.
    return not _ABOUT_THE_REST.search(line)


def _listed_paths(entry: str) -> list[str]:
    """The paths at the start of an entry, up to its description."""
    # After the lead, code spans and the text that follows each one take turns.
    lead, *spans = _CODE.split(entry)
    bare = _bare_paths(lead.rstrip("*_") if spans else lead)
    if bare:
        after = lead.rpartition(bare[-1])[2]
        return [] if _withdraws(after) else bare
    if _EXCEPTION.match(lead):
        return _paths_in_code(spans, excluding=True)
    if _LEAD_IN.fullmatch(lead[:_LONGEST_PHRASE]) and not _NEGATION.search(lead):
        return _paths_in_code(spans, excluding=False)
    return []


def _paths_in_code(spans: list[str], *, excluding: bool) -> list[str]:
    """The paths in an entry's code spans. The text before each says what it is.

    `excluding` carries over from one span to the next, as does an open bracket.
    """
    paths: list[str] = []
    open_brackets = 0
    before = ""
    for code, after in zip(spans[::2], spans[1::2], strict=True):
        outside, open_brackets = _outside_brackets(before, open_brackets)
        # A path in brackets is a remark, unless "except" makes it an exclusion.
        in_brackets = open_brackets > 0
        is_exception = _EXCEPTION.search(before)
        if in_brackets:
            negated = is_exception and _NEGATION.search(before.rpartition("(")[2])
        else:
            negated = _NEGATION.search(outside)

        if _DESCRIPTION.search(outside) and not is_exception:
            break  # As in "`a/` - uses `b/`".
        if paths and paths[-1].startswith("*.") and _WITHIN.fullmatch(before):
            # "`*.py` under `src/`" is one pattern.
            extension = paths.pop()
            code = f"{code.rstrip('/*')}/**/{extension}"
        elif negated:
            # As in "`a/`, but not `a/b/`".
            excluding = True
        elif not in_brackets:
            if not _JOIN.fullmatch(outside[:_LONGEST_PHRASE]):
                break  # As in "`a/` for the sake of `b/`".
            if ")" in before and "(" not in before:
                excluding = False  # The brackets that held the exclusions have closed.

        path = code.strip()
        if _could_be_path(path):
            if excluding:
                paths.append(f"!{path}")
            elif not in_brackets and not _withdraws(after):
                paths.append(path)
        before = after
    return paths


def _withdraws(text_after_path: str) -> bool:
    return _WITHDRAWAL.fullmatch(text_after_path[:_LONGEST_PHRASE]) is not None


def _outside_brackets(text: str, open_brackets: int) -> tuple[str, int]:
    """The text that no round bracket encloses, and how many are open at its end."""
    kept = []
    for character in text:
        if character == "(":
            open_brackets += 1
        elif character == ")" and open_brackets:
            open_brackets -= 1
        if not open_brackets:
            kept.append(character)
    return "".join(kept), open_brackets


def _bare_paths(text: str) -> list[str]:
    """Paths without backticks, if they are all that comes before the description."""
    head = _DESCRIPTION.split(text, maxsplit=1)[0]
    head = head.split(" (")[0].strip()
    words = [_unescaped(word.strip("\"'")) for word in _BARE_JOIN.split(head)]
    if all(re.fullmatch(r"\S+", word) and _is_file_like(word) for word in words):
        return words
    return []


def _unescaped(word: str) -> str:
    """The word without the backslashes that editors put before `*` and `_`."""
    return re.sub(r"\\(?=[*_])", "", word)


def _mentioned_paths(entry: str) -> Iterator[str]:
    """Whatever looks like a path, up to the first negation."""
    text = _NEGATION.split(entry, maxsplit=1)[0]
    # An entry of one word in lower case, such as "src", is taken for a folder.
    if re.fullmatch(r"[a-z_][\w-]*", text) and text not in _NOT_A_FOLDER:
        yield text
    for word in re.findall(r"[^\s`,;:()]+", text):
        # The pipeline's own files are no one's work.
        if word.startswith((".gzkit/", "/")):
            continue
        if "/" in word and _is_file_like(word):
            yield word.rstrip(".")


def _is_file_like(word: str) -> bool:
    is_bold = word.startswith("**") and not word.startswith("**/") and word != "**"
    if is_bold or word.lower() in ("n/a", "and/or"):
        return False
    return bool(re.search(r"[/*]|\.\w+$|^(?:[A-Z][a-z]+file|LICENSE)$", word))


def _could_be_path(code: str) -> bool:
    """Whether a code span could be a path, and is no flag, function or command."""
    if not code or code.startswith("-") or code.endswith("()"):
        return False
    return " " not in code or bool(re.search(r"/|\.\w+$", code))


def with_patterns(saved: str, patterns: tuple[str, ...]) -> str | None:
    """The brief's text with the patterns added, or None if there is no way to.

    Nothing else in it changes. The first attempt that reads back as the wider scope
    wins.
    """
    original = saved.encode()
    text = file_text(original).removesuffix("\n") + "\n"
    document = MarkdownDocument(text)
    present = allowed_paths(document)
    # A repeat would be dropped, and so could not overrule an exclusion after it.
    new = [f"./{each}" if each in present else each for each in patterns]
    for attempt in _attempts(text, document, present, new):
        if allowed_paths(MarkdownDocument(attempt)) == (*present, *new):
            return file_bytes(attempt, like=original).decode()
    return None


def _attempts(
    text: str, document: MarkdownDocument, present: tuple[str, ...], new: list[str]
) -> Iterator[str]:
    """The text with the new patterns: in each of its lists, then in a new section."""
    lines = re.findall(r".*\n", text)
    # The parser counts lines from the end of the front matter.
    offset = len(lines) - document.body.removesuffix("\n").count("\n") - 1
    for token in reversed(_section_tokens(document)):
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
