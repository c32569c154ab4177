"""Draws paragraphs with rich. Only a terminal that takes colour loads this."""

from collections.abc import Callable, Iterable
from typing import TextIO

from rich.console import Console
from rich.padding import Padding
from rich.style import Style
from rich.table import Table
from rich.text import Text

from gzhooks.hints import Hint
from gzhooks.paragraphs import Columns, Paragraph, Phrase, Tone, as_text, pieces_of
from gzhooks.text import inert, one_line

_STYLES: dict[Tone, str] = {
    "heading": "bold",
    "good": "green",
    "bad": "red",
    "warning": "bold yellow",
    "faint": "dim",
    "name": "cyan",
    "command": "bold cyan",
}
# rich takes about a millisecond for each row of a table.
_MOST_ROWS = 500


def draw(paragraphs: Iterable[Paragraph], stream: TextIO) -> None:
    console = Console(file=stream, highlight=False)
    for paragraph in paragraphs:
        if not isinstance(paragraph, Columns):
            # The terminal wraps a long line, so that a command can be copied whole.
            console.print(_line(paragraph), soft_wrap=True)
        elif len(paragraph.rows) > _MOST_ROWS:
            print(as_text([paragraph]), file=stream, flush=True)
        elif paragraph.rows:
            margin = (0, 0, 0, paragraph.indent)
            console.print(Padding(_table(paragraph), margin, expand=False))


def coloured(paragraphs: Iterable[Paragraph]) -> str:
    """Return the paragraphs as text with colour codes, with no line wrapped."""
    codes = {tone: Style.parse(style) for tone, style in _STYLES.items()}
    lines = []
    for paragraph in paragraphs:
        if isinstance(paragraph, Columns | Hint):
            lines.append(as_text([paragraph]))
            continue
        # A file has many lines, and a `Console` takes long over each.
        pieces = (
            inert(piece)
            if isinstance(piece, str)
            else codes[piece.tone].render(inert(piece.text))
            for piece in pieces_of(paragraph)
        )
        lines.append("".join(pieces))
    return "\n".join(lines)


def _line(paragraph: Phrase | Hint) -> Text:
    if not isinstance(paragraph, Hint):
        return _text(paragraph, inert)
    text = Text(inert(paragraph.advice))
    if paragraph.command:
        text.append(inert(f"\n  {paragraph.command}"), _STYLES["command"])
    return text


def _table(columns: Columns) -> Table:
    table = Table(box=None, pad_edge=False, show_header=bool(columns.header))
    for title in columns.header or [""] * len(columns.rows[0]):
        # Nothing may be cut off, least of all a path in a review.
        table.add_column(title, overflow="fold")
    for row in columns.rows:
        table.add_row(*(_text(cell, one_line) for cell in row))
    return table


def _text(phrase: Phrase, made_safe: Callable[[str], str]) -> Text:
    """Return the phrase as a `Text`, which takes no bracket or colon for markup."""
    text = Text()
    for piece in pieces_of(phrase):
        if isinstance(piece, str):
            text.append(made_safe(piece))
        else:
            text.append(made_safe(piece.text), _STYLES[piece.tone])
    return text
