"""The ledger is a set of files.

This finds them, and reads one in pieces of whole lines.
"""

import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import BinaryIO, NamedTuple

import msgspec

from gzhooks.config.layout import Project

LINE_LIMIT = 1024 * 1024
# Small enough to stay in the processor's cache between the checksum and the parser.
PIECE = 128 * 1024
BOM = b"\xef\xbb\xbf"


class Source(NamedTuple):
    """One file of the ledger: on disk, or a blob in git.

    It may be opened more than once.
    """

    name: str
    open: Callable[[], BinaryIO]


class Position(msgspec.Struct, frozen=True, array_like=True):
    """How much of a file was read, and the CRC of those bytes."""

    offset: int = 0
    crc: int = 0

    def after(self, data: bytes) -> "Position":
        return Position(self.offset + len(data), zlib.crc32(data, self.crc))


def ledger_files(project: Project) -> list[str]:
    names = [name for name in project.ledgers if os.path.isfile(project.path(name))]
    if project.team:
        with suppress(FileNotFoundError):
            inside = sorted(os.listdir(project.path(project.config.ledger)))
            names += (
                f"{project.config.ledger}/{name}"
                for name in inside
                if name.endswith(".jsonl")
            )
    return names


def sources(project: Project) -> list[Source]:
    return [
        Source(name, partial(_open, project.path(name)))
        for name in ledger_files(project)
    ]


def _open(path: str) -> BinaryIO:
    return open(path, "rb")


def pieces(file: BinaryIO) -> Iterator[bytes]:
    """Whole lines, a few hundred at a time, without a torn tail.

    Only a piece's last line can be over the limit.
    """
    while data := file.read(PIECE):
        if not data.endswith(b"\n"):
            data += file.readline(LINE_LIMIT + 1)
        last_line = data.rfind(b"\n") + 1
        unterminated = len(data) - last_line
        if unterminated == 0 or unterminated > LINE_LIMIT:
            yield data
            continue
        data = data[: last_line + whole_part(data[last_line:])]
        if data:
            yield data
        return  # What a writer adds from here on would start mid-line.


def whole_part(tail: bytes) -> int:
    """How much of an unterminated last line to keep.

    That is a whole row without the NULs after it, or else nothing.
    """
    row = tail.rstrip(b"\0")
    if b"}\r{" in row:
        # Rows between bare carriage returns are damage to report, and not a torn line.
        return len(row)
    try:
        msgspec.json.decode(row.removeprefix(BOM), type=dict)
    except (ValueError, RecursionError):
        return 0
    return len(row)


def lines(file: BinaryIO) -> Iterator[bytes]:
    """Every line, cut off just past the limit so that a huge one takes no memory."""
    while line := file.readline(LINE_LIMIT + 2):
        if not line.endswith(b"\n") and _skip_to_newline(file):
            line += b"\n"
        yield line


def _skip_to_newline(file: BinaryIO) -> bool:
    """False if the file ends first."""
    while rest := file.readline(PIECE):
        if rest.endswith(b"\n"):
            return True
    return False
