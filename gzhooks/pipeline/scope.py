"""Path patterns, relative to the project root, and a compiled form of them that the index can store."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from msgspec import Struct

from gzhooks.text import listed


class Glob(Struct, frozen=True, array_like=True):
    """Every path that matches starts with `prefix` and contains `needle`. Without `parts`, it is literal."""

    excludes: bool
    prefix: str
    needle: str = ""
    parts: tuple[str, ...] = ()

    def matches(self, path: str) -> bool:
        """Whether it names the path, or a folder above it."""
        if not path.startswith(self.prefix) or self.needle not in path:
            return False
        if not self.parts:
            return not self.prefix or path[len(self.prefix) : len(self.prefix) + 1] in (
                "",
                "/",
            )
        names, depths = path.split("/"), [0]
        for part in self.parts:
            if part == "**":
                depths = list(range(depths[0], len(names) + 1))
            elif not (
                depths := [
                    n + 1 for n in depths if n < len(names) and _fits(names[n], part)
                ]
            ):
                return False
        return True


def _fits(name: str, part: str) -> bool:
    # Brackets name real folders (`app/[id]`) as often as they name a set of characters.
    return fnmatchcase(name, part) or (
        "[" in part and fnmatchcase(name, part.replace("[", "[[]"))
    )


class Scope(Struct, frozen=True, array_like=True):
    globs: tuple[Glob, ...]

    def covers(self, path: str) -> bool:
        """The last glob that matches decides."""
        for glob in reversed(self.globs):
            if glob.matches(path):
                return not glob.excludes
        return False


def compile_patterns(patterns: Iterable[str]) -> Scope:
    """Exactly what the patterns name, so nothing if there are none."""
    globs = (
        _glob(parts, text.startswith("!"))
        for text in patterns
        for parts in spellings(text.lstrip("!"))
    )
    return Scope(tuple(globs))


def compile_scope(allowed_paths: Iterable[str]) -> Scope:
    """A run's scope, where no Allowed Paths means every path."""
    return compile_patterns(tuple(allowed_paths) or ("**",))


def describe(allowed_paths: Iterable[str]) -> str:
    return (
        listed(
            ["every path" if path == "." else path for path in allowed_paths], most=12
        )
        or "every path"
    )


def pattern_for(path: str) -> str:
    """The path as an argument of `--allow`, where it must not pass for an option or an exclusion."""
    return "./" + path if path[:1] in "-!" else path


def misrooted(patterns: Iterable[str], files: list[str]) -> Iterator[tuple[str, str]]:
    """Each pattern that matches no file but would from some folder, with the pattern that says so."""
    for pattern in patterns:
        scope, anywhere = (
            compile_patterns([pattern]),
            compile_patterns([f"**/{pattern}"]),
        )
        if pattern.startswith("!") or any(map(scope.covers, files)):
            continue
        names = next(filter(anywhere.covers, files), "").split("/")
        if depth := next(
            (n for n in range(1, len(names)) if scope.covers("/".join(names[n:]))), None
        ):
            yield pattern, "/".join([*names[:depth], pattern.removeprefix("./")])


def spellings(pattern: str) -> list[list[str]]:
    """The pattern's segments from the root, once for each choice in its `{a,b}` groups."""
    choices = [pattern]
    # The bound keeps a run of groups from doubling the list without end.
    while len(choices) < 1024 and any(
        "{" in choice and _group(choice) for choice in choices
    ):
        choices = [expanded for choice in choices for expanded in _expand(choice)]
    return [_segments(choice) for choice in choices]


def _group(pattern: str) -> re.Match[str] | None:
    return re.search(r"\{([^{},]*,[^{}]*)\}", pattern)


def _expand(pattern: str) -> list[str]:
    if not (group := _group(pattern)):
        return [pattern]
    return [
        pattern[: group.start()] + item.strip() + pattern[group.end() :]
        for item in group[1].split(",")
    ]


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
    literals = (
        literal
        for part in parts
        if "[" not in part
        for literal in re.split(r"[*?]", part)
    )
    needle = max(
        (literal for literal in literals if literal not in prefix), key=len, default=""
    )
    return Glob(excludes, prefix, needle, tuple(parts))
