"""Puts flags into paragraphs for a person to read."""

from collections.abc import Sequence

from gzhooks.paragraphs import Paragraph, Phrase, Tone, Toned
from gzhooks.pipeline.events import Flag
from gzhooks.text import one_line

_MOST_WITH_DIFF = 10
_DIFF_TONES: dict[str, Tone] = {"+": "good", "-": "bad", "@": "faint", "d": "heading"}


def describe_warnings(warnings: Sequence[Flag]) -> list[Paragraph]:
    """Each warning, and the first few with their lines of diff, each only once."""
    lines: list[Paragraph] = []
    shown: set[tuple[str, ...]] = set()
    for flag in warnings:
        label = Toned(one_line(f"WARNING {flag.kind}"), "warning")
        where = Toned(one_line(place_of(flag)), "name")
        lines.append([label, " ", where] if flag.path else label)
        lines.append(f"  {one_line(flag.message)}")
        if flag.diff not in shown and len(shown) < _MOST_WITH_DIFF:
            shown.add(flag.diff)
            lines += [diff_line(line, indent=4) for line in flag.diff]
    return lines


def describe_notes(flags: list[Flag]) -> list[Paragraph]:
    """One quiet line for each note."""
    notes = [flag for flag in flags if not flag.is_warning]
    return [
        Toned(one_line(f"note {flag.kind} {place_of(flag)}: {flag.message}"), "faint")
        for flag in notes
    ]


def place_of(flag: Flag) -> str:
    return f"{flag.path}:{flag.line}" if flag.line else flag.path or ""


def diff_line(line: str, indent: int) -> Phrase:
    """A line of a diff, indented so that it cannot pass for one of ours."""
    text = " " * indent + one_line(line.expandtabs(4))
    return Toned(text, _DIFF_TONES[line[:1]]) if line[:1] in _DIFF_TONES else text
