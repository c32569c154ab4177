"""The paths that a reader would take from a brief's Allowed Paths. In doubt, the narrower reading wins."""

import re
from collections.abc import Iterator

from gzhooks.briefs.markdown import MarkdownDocument

_NEGATIVE = r"\b(?:not|never|no|\w+n't|except|exclu\w+|denied|forbidden|avoid|read[ -]only|off[ -]limits|out of)\b"
_NEGATION = re.compile(_NEGATIVE, re.IGNORECASE)
_EXCEPTION = re.compile(r"\b(?:except|excluding|but not)\b", re.IGNORECASE)
# All that follows a path, if it takes the path back. "Do not change its API" does not.
_WITHDRAWAL = re.compile(
    r"\W*(?:is |are )?(?:read[ -]only|off[ -]limits|out of scope|denied|forbidden|"
    r"(?:\w+ )?(?:not|never|\w+n't) (?:be )?(?:touch|edit|modif|chang)\w*(?: it| this| these)?)\W*",
    re.IGNORECASE,
)
_CODE = re.compile(r"`+([^`]+)`+")
_DECORATION = re.compile(r"<!--.{0,2000}?-->|~~.{0,2000}?~~|^\[[ xX]\] |^[-\u2022] ")
_LINK = re.compile(r"(?<![^\s*])\[([^\[\]]+)\]\([^()]*\)")
_DESCRIPTION = re.compile(
    r"[\u2013\u2014\u2192]|(?:^|\s)(?:-{1,3}|->|#)(?:\s|$)|:(?:\s|$)|\.\s"
)
# What may stand before a bullet's first path: a label, or words that only introduce it.
_LEAD_IN = re.compile(
    r"[^`]{0,40}:\W*|(?:\W|\b(?:new|add|create|modify|edit|update|delete|remove|only|all|any|"
    r"everything|anything|the|files?|folder|directory|tests?|in|under|below)\b)*",
    re.IGNORECASE,
)
_JOIN = re.compile(r"\W*(?:(?:and|or|plus)\b.{0,20})?", re.IGNORECASE)
_WITHIN = re.compile(r" (?:files )?(?:in|under|below) ")


def allowed_paths(document: MarkdownDocument) -> tuple[str, ...]:
    entries = list(_entries(document))
    paths = [path for entry in entries for path in _listed(entry)]
    paths = paths or document.items("allowlist") or document.items("allowed_paths")
    if all(path.startswith("!") for path in paths):
        # No paths would mean every path, so any mention of one is the narrower reading.
        paths = [*(path for entry in entries for path in _mentioned(entry)), *paths]
    if paths and all(path.startswith("!") for path in paths):
        paths = ["**", *paths]
    # `report-<timestamp>.json` names any such file.
    return tuple(dict.fromkeys(re.sub(r"<[^<>/]*>", "*", path) for path in paths))


def _entries(document: MarkdownDocument) -> Iterator[str]:
    """Each bullet, line of prose or code, and table row, but none that a "Denied:" stands over."""
    tokens = document.section(r"allowed[ _-]?paths?\b", without=_NEGATIVE)
    denied_below: int | None = None
    for index, token in enumerate(tokens):
        opener = tokens[index - 1]
        if token.type in ("fence", "code_block") or (
            token.type == "inline" and not opener.level
        ):
            lines, level = (
                token.content.splitlines(),
                token.level - (token.type == "inline"),
            )
        elif token.type == "inline" and opener.type == "paragraph_open":
            lines, level = [token.content], opener.level
        elif token.type == "td_open" and opener.type == "tr_open":
            cells = tokens[index + 1 : index + 5 : 3]
            lines, level = (
                [" - ".join(cell.content for cell in cells if cell.type == "inline")],
                token.level,
            )
        else:
            continue
        for line in lines:
            entry = _LINK.sub(
                r"\1", _DECORATION.sub("", " ".join(line.split()))
            ).strip()
            is_prose = "`" not in entry and not any(_bare_paths(entry))
            # A denial ends at its bullet's next sibling or, outside a list, at the next prose.
            if (
                denied_below is not None
                and level <= denied_below
                and (level or is_prose)
            ):
                denied_below = None
            if denied_below is None and is_prose and _denies_what_follows(entry):
                denied_below = level
            if denied_below is None:
                yield entry


def _denies_what_follows(line: str) -> bool:
    introduces = re.search(r"[:*]$|\bfollowing\b", line)
    # "Change nothing that is not listed here:" introduces the allowed paths.
    about_the_rest = re.search(
        r"\b(?:outside|beyond|listed|other|only|else)\b", line, re.IGNORECASE
    )
    return bool(introduces and _NEGATION.search(line) and not about_the_rest)


def _listed(entry: str) -> Iterator[str]:
    """The paths at the start of an entry, up to its description."""
    lead, *pieces = _CODE.split(entry)
    if bare := list(_bare_paths(lead.rstrip("*_") if pieces else lead)):
        yield from (
            [] if _WITHDRAWAL.fullmatch(lead.rpartition(bare[-1])[2][:200]) else bare
        )
        return
    excluding = bool(_EXCEPTION.match(lead))
    if not pieces or not (
        excluding or (_LEAD_IN.fullmatch(lead[:200]) and not _NEGATION.search(lead))
    ):
        return
    paths: list[str] = []
    depth = 0
    for before, code, after in zip(
        ["", *pieces[1::2]], pieces[::2], pieces[1::2], strict=False
    ):
        outside, depth = _outside_brackets(before, depth)
        negated = _NEGATION.search(before.rpartition("(")[2] if depth else outside)
        if _DESCRIPTION.search(outside) and not _EXCEPTION.search(before):
            break
        if paths and paths[-1].startswith("*.") and _WITHIN.fullmatch(before):
            code = f"{code.rstrip('/*')}/**/{paths.pop()}"
        elif negated and (not depth or _EXCEPTION.search(before)):
            excluding = True
        elif not depth and not _JOIN.fullmatch(outside[:200]):
            break
        elif not depth and "(" not in before and ")" in before:
            excluding = False
        if _could_be_path(code := code.strip()) and (excluding or not depth):
            if excluding:
                paths.append(f"!{code}")
            elif not _WITHDRAWAL.fullmatch(after[:200]):
                paths.append(code)
    yield from paths


def _mentioned(entry: str) -> Iterator[str]:
    """Whatever looks like a path, before any negation. The pipeline's own files are no one's work."""
    text = _NEGATION.split(entry, maxsplit=1)[0]
    if re.fullmatch(r"[a-z_][\w-]*", text) and text not in (
        "none",
        "tbd",
        "todo",
        "all",
        "any",
        "everything",
    ):
        yield text
    for word in re.findall(r"[^\s`,;:()]+", text):
        if (
            "/" in word
            and _is_file_like(word)
            and not word.startswith((".gzkit/", "/"))
        ):
            yield word.rstrip(".")


def _outside_brackets(text: str, depth: int) -> tuple[str, int]:
    kept = []
    for character in text:
        depth = max(0, depth + (character == "(") - (character == ")"))
        if not depth:
            kept.append(character)
    return "".join(kept), depth


def _bare_paths(text: str) -> Iterator[str]:
    """Paths without backticks, if they are all that comes before the description."""
    head = _DESCRIPTION.split(text, maxsplit=1)[0].split(" (")[0].strip()
    separated = re.split(r"[,;] ?(?![^{]{0,200}\})| and ", head)
    words = [re.sub(r"\\(?=[*_])", "", word.strip("\"'")) for word in separated]
    if all(re.fullmatch(r"\S+", word) and _is_file_like(word) for word in words):
        yield from words


def _is_file_like(word: str) -> bool:
    is_bold = word.startswith("**") and not word.startswith("**/") and word != "**"
    if is_bold or word.lower() in ("n/a", "and/or"):
        return False
    return bool(re.search(r"[/*]|\.\w+$|^(?:[A-Z][a-z]+file|LICENSE)$", word))


def _could_be_path(code: str) -> bool:
    if not code or code.startswith("-") or code.endswith("()"):
        return False
    return " " not in code or bool(re.search(r"/|\.\w+$", code))
