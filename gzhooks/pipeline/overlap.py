"""Whether two scopes could name the same file, existing or not."""

import re
from collections.abc import Callable, Sequence
from itertools import product

from gzhooks.pipeline.scope import spellings

IsFolder = Callable[[str], bool]


def overlap(
    ours: Sequence[str], theirs: Sequence[str], is_folder: IsFolder = lambda path: False
) -> tuple[str, str] | None:
    """The first pair of patterns that share a path.

    Exclusions are not counted, which errs towards yes.
    """
    for one, other in product(_included(ours), _included(theirs)):
        for a, b in product(spellings(one), spellings(other)):
            if all(x == y for x, y in zip(a, b, strict=False)):
                return one, other
            a = _with_contents(one, a, is_folder)
            b = _with_contents(other, b, is_folder)
            if _meet(a, b, "**", _names_meet):
                return one, other
    return None


def _included(patterns: Sequence[str]) -> list[str]:
    return [pattern for pattern in patterns or ["**"] if not pattern.startswith("!")]


def _with_contents(pattern: str, parts: list[str], is_folder: IsFolder) -> list[str]:
    """A name with a dot is a file's, unless the pattern or the disk says otherwise.

    Taking `*.py` for a possible folder would make it overlap everything.
    """
    if "." not in parts[-1][1:] or pattern.endswith(("/", "\\")):
        return [*parts, "**"]
    return [*parts, "**"] if is_folder("/".join(parts)) else parts


def _names_meet(a: str, b: str) -> bool:
    def characters(name: str) -> list[str]:
        return list(re.sub(r"\[.+?\]", "?", name))

    return _meet(
        characters(a), characters(b), "*", lambda x, y: x == y or "?" in (x, y)
    )


def _meet(
    a: list[str], b: list[str], star: str, agree: Callable[[str, str], bool]
) -> bool:
    """Whether some sequence fits both lists. `star` stands for any number of items.

    This searches the pairs of positions that can be reached in the two lists at once.
    """
    pending, seen = [(0, 0)], set()
    while pending:
        i, j = pending.pop()
        if (i, j) in seen or i > len(a) or j > len(b):
            continue
        seen.add((i, j))
        ours = a[i] if i < len(a) else None
        theirs = b[j] if j < len(b) else None
        if ours is None and theirs is None:
            return True
        if star in (ours, theirs):
            pending += [(i + 1, j), (i, j + 1)]
        elif ours is not None and theirs is not None and agree(ours, theirs):
            pending.append((i + 1, j + 1))
    return False
