"""Finds the ledger's files, reads them in whole lines, and appends to them.

A crash can leave a torn last line. Readers ignore it, and the next append saves it
under `SET_ASIDE` first. A caller that writes holds the ledger's lock.
"""

import hashlib
import os
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from io import FileIO
from typing import BinaryIO, NamedTuple

import msgspec

from gzhooks import disk
from gzhooks.errors import GzError
from gzhooks.ledger.finished import Ended, ending_in
from gzhooks.project.layout import Project

LINE_LIMIT = 1024 * 1024
# Small enough to stay in the processor's cache between the checksum and the parser.
PIECE = 128 * 1024
SET_ASIDE = ".gzkit/set-aside"
_LARGE_FILE = 100 * 1024
_WITHOUT_WAITING = os.O_RDONLY | os.O_NONBLOCK


class Source(NamedTuple):
    """One file of the ledger, on disk or in git. It may be opened more than once."""

    name: str
    open: Callable[[], BinaryIO]


class Position(msgspec.Struct, frozen=True, array_like=True):
    """How much of a file was read, and the CRC of those bytes."""

    offset: int = 0
    crc: int = 0

    def after(self, data: bytes) -> "Position":
        return Position(self.offset + len(data), zlib.crc32(data, self.crc))


class LedgerFiles(NamedTuple):
    """A ledger's files, sorted into those of finished OBPIs and all the others."""

    # By the OBPI's id.
    finished: dict[str, Ended]
    others: list[str]
    # Gives a file by its name.
    source: Callable[[str], Source]


def ledger_files(project: Project) -> list[str]:
    """The names of the ledger's files that exist, from the project's root."""
    in_folder = map(project.ledger_for, _ids_in_folder(project))
    return [*single_files(project), *in_folder]


def single_files(project: Project) -> list[str]:
    """Those of the ledger's files that are not in its folder."""
    return [name for name in project.ledgers if os.path.isfile(project.path(name))]


def _ids_in_folder(project: Project) -> list[str]:
    """The names of the files in the ledger's folder, without their extension."""
    if not project.team:
        return []
    try:
        names = sorted(os.listdir(project.path(project.config.ledger)))
    except FileNotFoundError:
        return []
    return [name.removesuffix(".jsonl") for name in names if name.endswith(".jsonl")]


def sources(project: Project) -> list[Source]:
    return [source_on_disk(project, name) for name in ledger_files(project)]


def source_on_disk(project: Project, name: str) -> Source:
    return Source(name, partial(_open, project.path(name)))


def list_ledger(project: Project) -> LedgerFiles:
    """The ledger's files on disk."""
    single, ids = single_files(project), _ids_in_folder(project)
    contents = zip(ids, read_folder(project, ids), strict=True)
    return set_finished_apart(
        project, single, contents, partial(source_on_disk, project)
    )


def set_finished_apart(
    project: Project,
    single: Iterable[str],
    in_folder: Iterable[tuple[str, bytes]],
    source: Callable[[str], Source],
) -> LedgerFiles:
    """Sort a ledger's files. `in_folder` gives each OBPI's id and its file's bytes."""
    finished, others = {}, list(single)
    for obpi_id, data in in_folder:
        ended = ending_in(data, obpi_id)
        if ended:
            finished[obpi_id] = ended
        else:
            others.append(project.ledger_for(obpi_id))
    return LedgerFiles(finished, others, source)


def every_line(project: Project) -> LedgerFiles:
    """The ledger's files on disk, for a fold that reads finished OBPIs whole too."""
    return LedgerFiles({}, ledger_files(project), partial(source_on_disk, project))


def read_folder(project: Project, obpi_ids: Iterable[str]) -> Iterator[bytes]:
    """Yields each OBPI's file in the ledger's folder. Empty if it is large, or fails.

    There can be thousands, and this takes half the time of `open`.
    """
    folder = project.path(project.config.ledger)
    for obpi_id in obpi_ids:
        try:
            descriptor = os.open(f"{folder}/{obpi_id}.jsonl", _WITHOUT_WAITING)
            try:
                data = os.read(descriptor, _LARGE_FILE)
            finally:
                os.close(descriptor)
        except OSError:
            data = b""
        yield data if len(data) < _LARGE_FILE else b""


def _open(path: str) -> BinaryIO:
    return open(path, "rb")


def pieces(file: BinaryIO) -> Iterator[bytes]:
    """Yields a file in pieces of a few hundred whole lines, without a torn tail.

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


def trimmed(line: bytes) -> bytes:
    """The line without what an editor may put around it: a BOM, and white space.

    Lines stay bytes, and do not go through `file_text`, since msgspec parses bytes.
    """
    return line.removeprefix(BOM_UTF8).strip()


def whole_part(tail: bytes) -> int:
    """How much of an unterminated last line to keep.

    That is a whole row without the NULs after it, or else nothing.
    """
    row = tail.rstrip(b"\0")
    if b"}\r{" in row:
        # Rows between bare carriage returns are damage to report, and not a torn line.
        return len(row)
    try:
        msgspec.json.decode(row.removeprefix(BOM_UTF8), type=dict)
    except (ValueError, RecursionError):
        return 0
    return len(row)


def lines(file: BinaryIO) -> Iterator[bytes]:
    """Yields every line. One over the limit is cut off there, to save memory."""
    while line := file.readline(LINE_LIMIT + 2):
        if not line.endswith(b"\n") and _skip_to_newline(file):
            line += b"\n"
        yield line


def _skip_to_newline(file: BinaryIO) -> bool:
    """Read to the end of the line. False if the file ends first."""
    while rest := file.readline(PIECE):
        if rest.endswith(b"\n"):
            return True
    return False


def append(project: Project, obpi_id: str, lines: list[bytes]) -> list[str]:
    """Add the lines in one synced write, and return any notices for the user."""
    if max(map(len, lines)) > LINE_LIMIT:
        message = "The event is over the limit of 1 MiB for a ledger line."
        hint = "Shorten the text, or the brief's lists of paths and checks."
        raise GzError("EVENT_TOO_LARGE", message, hint)
    name = project.ledger_for(obpi_id)
    path = project.path(name)
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    if project.team and ending_in(next(read_folder(project, [obpi_id])), obpi_id):
        # Readers go by the folder's stamp for the files of finished OBPIs.
        os.utime(folder)
    with FileIO(path, "a+") as file:
        separator, notices = _cut_torn_tail(project, name, file)
        size = file.seek(0, os.SEEK_END)
        try:
            _write(file.fileno(), separator + b"".join(lines))
            disk.sync(file.fileno())
            if not size:
                disk.sync_folder(folder)
                disk.sync_folder(os.path.dirname(folder))
        except OSError as error:
            # The command will report failure, so it must leave no event behind.
            with suppress(OSError):
                file.truncate(size)
            raise OSError(error.errno, error.strerror, name) from None
    return notices


def as_if_appended(
    project: Project, obpi_id: str, lines: list[bytes]
) -> tuple[bytes, list[str]]:
    """The content that `append` would give the file, and any notices for the user."""
    name = project.ledger_for(obpi_id)
    with FileIO(project.path(name), "a+") as file:
        separator, notices = _cut_torn_tail(project, name, file)
        file.seek(0)
        return file.readall() + separator + b"".join(lines), notices


def _write(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def _cut_torn_tail(
    project: Project, name: str, file: FileIO
) -> tuple[bytes, list[str]]:
    """Cut off a torn last line. Returns what must precede a new line, and notices."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - 1))
    if file.read(1) in (b"", b"\n"):
        return b"", []
    file.seek(max(0, size - LINE_LIMIT - 1))
    tail = file.readall().rpartition(b"\n")[2]
    kept = whole_part(tail)
    notices = []
    torn = tail[kept:]
    if torn:
        saved = set_aside(project, name, torn)
        notices.append(f"{name} ended in an unfinished line, now saved in {saved}.")
        file.truncate(size - len(torn))
    return b"\n" if kept else b"", notices


def set_aside(project: Project, name: str, data: bytes) -> str:
    """Save bytes that cannot stay in the ledger, and return the new file's name.

    Its folder is ignored by git, and is outside the cache, which people delete.
    """
    checksum = hashlib.sha256(data).hexdigest()[:12]
    saved = f"{SET_ASIDE}/{os.path.basename(name)}.{checksum}"
    disk.replace(project.path(f"{SET_ASIDE}/.gitignore"), b"*\n")
    disk.replace(project.path(saved), data)
    return saved
