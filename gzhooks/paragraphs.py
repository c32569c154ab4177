"""What a command says to a person, apart from how it is drawn.

`as_text` draws it plainly, and `cli/terminal.py` with colour. Both show the same words.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from gzhooks.hints import Hint
from gzhooks.text import inert, one_line

Tone = Literal["heading", "good", "bad", "warning", "faint", "name", "command"]


class Toned(NamedTuple):
    """Text with a tone, which a terminal shows as a colour or a weight."""

    text: str
    tone: Tone


# Some text, or several pieces of it on one line.
Phrase = str | Toned | list[str | Toned]


class Columns(NamedTuple):
    """A table, drawn in aligned columns."""

    rows: Sequence[Sequence[Phrase]]
    header: Sequence[str] = ()
    indent: int = 0


Paragraph = Phrase | Hint | Columns


def pieces_of(phrase: Phrase) -> list[str | Toned]:
    return phrase if isinstance(phrase, list) else [phrase]


def as_text(paragraphs: Iterable[Paragraph]) -> str:
    """Draw the paragraphs as plain text, with control characters spelled out."""
    lines: list[str] = []
    for paragraph in paragraphs:
        if isinstance(paragraph, Columns):
            lines += _aligned(paragraph)
        elif isinstance(paragraph, Hint):
            lines.append(str(paragraph))
        else:
            lines.append(_plain(paragraph))
    return inert("\n".join(lines))


def _plain(phrase: Phrase) -> str:
    return "".join(
        each if isinstance(each, str) else each.text for each in pieces_of(phrase)
    )


def _aligned(columns: Columns) -> Iterator[str]:
    rows = [columns.header, *columns.rows] if columns.header else columns.rows
    cells = [[one_line(_plain(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield " " * columns.indent + "  ".join(map(str.ljust, row, widths)).rstrip()


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days} d {hours} h"
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min {rest} s"


def moment(ts: str) -> str:
    """Return an event's time, to the second."""
    return ts[:19].replace("T", " ")
