"""A changed file as text, and the flags that can be raised on it."""

import posixpath
from collections import Counter
from difflib import SequenceMatcher
from functools import cached_property

from gzhooks.flags.characters import visible
from gzhooks.pipeline.events import Flag
from gzhooks.text import one_line, shortened

_LINES_BEFORE = 1
_MOST_DIFF_LINES = 6
# To align more changed lines takes seconds, so they are shown without context.
_MOST_LINES_ALIGNED = 1000
_LONGEST_LINE = 160
_LONGEST_MESSAGE = 300


class ChangedFile:
    """One file before and after a change. A side on which it is absent is None."""

    def __init__(
        self,
        path: str,
        before: str | None,
        after: str | None,
        old_path: str | None = None,
    ) -> None:
        self.path, self.before, self.after = path, before, after
        # It differs from `path` only if the file was renamed.
        self.old_path = old_path or path
        self.name = posixpath.basename(path)

    @cached_property
    def old_lines(self) -> list[str]:
        return _lines(self.before)

    @cached_property
    def new_lines(self) -> list[str]:
        return _lines(self.after)

    @cached_property
    def added_lines(self) -> dict[int, str]:
        """The lines that the file did not have anywhere, by their numbers."""
        return _not_among(self.new_lines, self.old_lines)

    @cached_property
    def removed_lines(self) -> dict[int, str]:
        """The lines that the file no longer has anywhere, by the numbers they had."""
        return _not_among(self.old_lines, self.new_lines)

    def warning(
        self, kind: str, message: str, line: int | None, *, removed: bool = False
    ) -> Flag:
        """A warning with its lines of diff. With `removed`, `line` is the old one."""
        diff = self.excerpt(line, removed=removed)
        return Flag(kind, "warning", self.path, line, _as_message(message), diff)

    def note(self, kind: str, message: str, line: int | None = None) -> Flag:
        return Flag(kind, "note", self.path, line, _as_message(message))

    def not_read(self, why: str, line: int | None = None) -> Flag:
        """The note for a file in which a flag could have been missed."""
        return self.note("not-read", f"Read this one yourself: {why}", line)

    def excerpt(self, line: int | None, *, removed: bool = False) -> tuple[str, ...]:
        """A few lines of the diff, from the first change at or after this line."""
        rows = self._diff
        numbers = [old if removed else new for old, new, _ in rows]
        changed = [at for at, (_, _, text) in enumerate(rows) if text[0] != " "]
        if not changed:
            return ()
        start = next((at for at in changed if numbers[at] >= (line or 0)), changed[-1])
        if not removed and numbers[start] == line and rows[start][2][0] == "-":
            # A long deletion must not push the flagged line out of sight.
            last = max(at for at, number in enumerate(numbers) if number == line)
            start = max(start, last - _MOST_DIFF_LINES // 2)
        shown = rows[max(0, start - _LINES_BEFORE) :][:_MOST_DIFF_LINES]
        texts = [text.expandtabs(4) for _, _, text in shown]
        # One unchanged line is enough to end with, and a blank one says nothing.
        while texts[-1][0] == " " == texts[-2][0]:
            texts.pop()
        texts = [text for text in texts if text.strip()]
        return tuple(
            shortened(one_line(visible(text)), _LONGEST_LINE) for text in texts
        )

    @cached_property
    def _diff(self) -> list[tuple[int, int, str]]:
        """Every line of the diff, with the old and the new number that it is at."""
        old, new = self.old_lines, self.new_lines
        if len(self.added_lines) + len(self.removed_lines) > _MOST_LINES_ALIGNED:
            removed = [(at, 0, f"-{text}") for at, text in self.removed_lines.items()]
            added = [(0, at, f"+{text}") for at, text in self.added_lines.items()]
            return removed + added
        rows = []
        for tag, i1, i2, j1, j2 in SequenceMatcher(None, old, new).get_opcodes():
            if tag == "equal":
                rows += [(i + 1, i - i1 + j1 + 1, f" {old[i]}") for i in range(i1, i2)]
            else:
                rows += [(i + 1, j1 + 1, f"-{old[i]}") for i in range(i1, i2)]
                rows += [(i2 + 1, j + 1, f"+{new[j]}") for j in range(j1, j2)]
        return rows


def _lines(text: str | None) -> list[str]:
    # `splitlines` would also split at Unicode's separators, and git does not.
    return text.removesuffix("\n").split("\n") if text else []


def _not_among(lines: list[str], others: list[str]) -> dict[int, str]:
    """The lines that `others` has less often, by their numbers."""
    left = Counter(others)
    found = {}
    for number, line in enumerate(lines, 1):
        if left[line]:
            left[line] -= 1
        else:
            found[number] = line
    return found


def _as_message(message: str) -> str:
    return shortened(one_line(visible(message)), _LONGEST_MESSAGE)
