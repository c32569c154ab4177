"""Whether two scopes could name the same file, existing or not."""

import re
from collections.abc import Callable, Sequence
from itertools import product

from gzhooks.pipeline.scope import spellings


def overlap(ours: Sequence[str], theirs: Sequence[str]) -> tuple[str, str] | None:
    """The first pair of patterns that share a path.

    Exclusions are not counted, which errs towards yes.
    """
    for one, other in product(_included(ours), _included(theirs)):
        if any(_paths_meet(a, b) for a, b in product(spellings(one), spellings(other))):
            return one, other
    return None


def _included(patterns: Sequence[str]) -> list[str]:
    return [pattern for pattern in patterns or ["**"] if not pattern.startswith("!")]


def _paths_meet(a: list[str], b: list[str]) -> bool:
    if all(x == y for x, y in zip(a, b, strict=False)):
        return True
    return _meet(_with_contents(a), _with_contents(b), "**", _names_meet)


def _with_contents(parts: list[str]) -> list[str]:
    # Taking `*.py` for a possible folder would make it overlap everything.
    return parts if "." in parts[-1][1:] else [*parts, "**"]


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
