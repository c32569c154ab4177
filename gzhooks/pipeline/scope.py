"""Path patterns: which paths they cover, how to spell one, and whether two overlap.

A pattern starts at the project's root, and covers what it names and all that is below.
A leading `!` excludes, and the last pattern that matches decides. A `Scope` is the
compiled form, which the index stores. The gate loads this module for each guarded
write, so it does no work on import.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import product

from msgspec import Struct

from gzhooks.hints import Hint, NextCommand
from gzhooks.text import listed

# The characters of a path that a glob, or a brief's Markdown, would read as syntax.
_MISREAD = r"[*{\\`<]|^ | $|(?<= ) |(?<=~)~|(?<=\])\(|(?<=\()\)$"


class Glob(Struct, frozen=True, array_like=True):
    """One compiled pattern, which is literal if it has no `parts`.

    Every path that matches starts with `prefix` and contains `needle`. The index
    holds many, so each is stored as a row: with keys, a read takes 4% longer.
    """

    excludes: bool
    prefix: str
    needle: str = ""
    parts: tuple[str, ...] = ()

    def matches(self, path: str) -> bool:
        """True if it names the path, which starts with `prefix`, or a folder above."""
        if not self.parts:
            rest = path[len(self.prefix) :]
            return not self.prefix or not rest or rest.startswith("/")
        names = path.split("/")
        # Each number of names that the parts so far can have matched.
        depths = [0]
        for part in self.parts:
            if part == "**":
                depths = list(range(depths[0], len(names) + 1))
                continue
            depths = [
                depth + 1
                for depth in depths
                if depth < len(names) and _fits(names[depth], part)
            ]
            if not depths:
                return False
        return True


class Scope(Struct, frozen=True):
    globs: tuple[Glob, ...]

    def covers(self, path: str) -> bool:
        glob = self.deciding(path)
        return glob is not None and not glob.excludes

    def covers_only_by_catch_all(self, path: str) -> bool:
        """True if `**` covers the path, and no later pattern names it."""
        return self.deciding(path) == Glob(excludes=False, prefix="")

    def may_reach(self, folder: str) -> bool:
        """False if it covers nothing in the folder, whose path ends in a slash."""
        prefixes = (glob.prefix for glob in self.globs if not glob.excludes)
        return any(
            folder.startswith(each) or each.startswith(folder) for each in prefixes
        )

    def deciding(self, path: str) -> Glob | None:
        """The last glob that matches the path."""
        for glob in reversed(self.globs):
            # Most globs fail on their literal text, which is much quicker to try.
            may_match = glob.needle in path and path.startswith(glob.prefix)
            if may_match and glob.matches(path):
                return glob
        return None


def compile_patterns(patterns: Iterable[str]) -> Scope:
    """The scope of exactly what the patterns name, which is empty if there are none."""
    globs = []
    for pattern in patterns:
        excludes = pattern.startswith("!")
        globs += [_glob(parts, excludes) for parts in _expansions(pattern.lstrip("!"))]
    return Scope(tuple(globs))


def compile_scope(allowed_paths: Iterable[str]) -> Scope:
    """A run's scope, where no Allowed Paths means every path."""
    return compile_patterns(tuple(allowed_paths) or ("**",))


def describe(allowed_paths: Iterable[str]) -> str:
    """A run's Allowed Paths, for a person or a model to read."""
    names = ["every path" if path == "." else path for path in allowed_paths]
    return listed(names, most=12) or "every path"


def outside_scopes(runs: list[tuple[str, tuple[str, ...]]]) -> str:
    """What the gate and the commit check say of a path that these runs do not cover.

    Each run is its OBPI's id and its Allowed Paths.
    """
    scopes = [f"{obpi_id} ({describe(paths)})" for obpi_id, paths in runs]
    return f"outside the scope of {listed(scopes, most=3)}"


def widening_hint(command: NextCommand, *, by_hand: bool = False) -> Hint:
    """The hint for adding a path to a run's scope.

    With `by_hand`, the reader edits the brief, and `command` makes that count.
    """
    if by_hand:
        advice = "If it belongs to this work, add it to the brief's Allowed Paths"
        return Hint(f"{advice}, then run:", command)
    return Hint("If it belongs to this work, run:", command)


def pattern_for(path: str) -> str:
    """The pattern that names this path, on a command line and in a brief."""
    shown = "".join(each if each.isprintable() else "?" for each in path)
    pattern = re.sub(_MISREAD, "?", shown)
    # Otherwise it could pass for an option, an exclusion, a home folder or prose.
    if pattern[:1] in "-!~" or (" " in pattern and "/" not in pattern):
        return "./" + pattern
    return pattern


def patterns_for(paths: Iterable[str], most: int) -> list[str]:
    """One pattern for each path or, if that makes too many, for their folders."""
    names = {tuple(path.split("/")) for path in paths}
    depth = max(map(len, names), default=0)
    while len(names) > most and depth > 1:
        depth -= 1
        names = {parts[:depth] for parts in names}
    return [pattern_for("/".join(parts)) for parts in sorted(names)]


def overlap(
    ours: Sequence[str],
    theirs: Sequence[str],
    is_folder: Callable[[str], bool] = lambda path: False,
) -> tuple[str, str] | None:
    """The first pair of patterns that could name the same file, existing or not.

    Exclusions are not counted, which errs towards yes.
    """
    for one, other in product(_included(ours), _included(theirs)):
        for a, b in product(_expansions(one), _expansions(other)):
            if all(x == y for x, y in zip(a, b, strict=False)):
                return one, other
            a = _with_contents(one, a, is_folder)
            b = _with_contents(other, b, is_folder)
            if _meet(a, b, "**", _names_meet):
                return one, other
    return None


def _fits(name: str, part: str) -> bool:
    """True if one name of a path matches one part of a glob."""
    # Brackets name real folders (`app/[id]`) as often as they name a set of characters.
    return fnmatchcase(name, part) or (
        "[" in part and fnmatchcase(name, part.replace("[", "[[]"))
    )


def expand_braces(pattern: str) -> list[str]:
    """One pattern for each choice in its `{a,b}` groups."""
    choices = [pattern]
    # The bound keeps a run of groups from doubling the list without end.
    while len(choices) < 1024 and any(map(_group, choices)):
        choices = [expanded for choice in choices for expanded in _expand(choice)]
    return choices


def _expansions(pattern: str) -> list[list[str]]:
    """The segments from the root of each pattern that the braces expand to."""
    return [_segments(choice) for choice in expand_braces(pattern)]


def _group(pattern: str) -> re.Match[str] | None:
    """The first innermost `{a,b}` group."""
    if "{" not in pattern:
        return None  # Most patterns have none, and compiling the regex is slow.
    return re.search(r"\{([^{},]*,[^{}]*)\}", pattern)


def _expand(pattern: str) -> list[str]:
    group = _group(pattern)
    if group is None:
        return [pattern]
    before, after = pattern[: group.start()], pattern[group.end() :]
    return [before + choice.strip() + after for choice in group[1].split(",")]


def _segments(pattern: str) -> list[str]:
    parts = [
        part for part in pattern.replace("\\", "/").split("/") if part not in ("", ".")
    ]
    # As in git, a bare `*.py` means at any depth; `./*.py` is the root alone.
    return ["**", *parts] if "/" not in pattern and "*" in pattern else parts


def _glob(parts: list[str], excludes: bool) -> Glob:
    while parts and parts[-1] in ("*", "**"):
        parts = parts[:-1]  # What matches a folder covers all that is below it.
    prefix, *rest = re.split(r"[*?\[]", "/".join(parts))
    if not rest:
        return Glob(excludes, prefix)
    *folders, name = parts
    pieces = [*(f"{folder}/" for folder in folders if folder != "**"), name]
    literals: list[str] = []
    for piece in pieces:
        if "[" not in piece:
            literals += re.split(r"[*?]", piece)
    needle = max((each for each in literals if each not in prefix), key=len, default="")
    return Glob(excludes, prefix, needle, tuple(parts))


def _included(patterns: Sequence[str]) -> list[str]:
    return [pattern for pattern in patterns or ["**"] if not pattern.startswith("!")]


def _with_contents(
    pattern: str, parts: list[str], is_folder: Callable[[str], bool]
) -> list[str]:
    """The pattern's parts, followed by `**` if they may name a folder.

    A name with a dot is a file's, unless the pattern or the disk says otherwise. Taking
    `*.py` for a possible folder would make it overlap everything.
    """
    if "." not in parts[-1][1:] or pattern.endswith(("/", "\\")):
        return [*parts, "**"]
    return [*parts, "**"] if is_folder("/".join(parts)) else parts


def _names_meet(a: str, b: str) -> bool:
    """True if some name matches both of these parts."""

    def characters(name: str) -> list[str]:
        return list(re.sub(r"\[.+?\]", "?", name))

    return _meet(
        characters(a), characters(b), "*", lambda x, y: x == y or "?" in (x, y)
    )


def _meet(
    a: list[str], b: list[str], star: str, agree: Callable[[str, str], bool]
) -> bool:
    """True if some sequence fits both lists. `star` stands for any number of items.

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
