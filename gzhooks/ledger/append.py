"""Adds lines to a ledger file, durably. The caller holds the lock."""

import hashlib
import os
from contextlib import suppress
from io import FileIO

from gzhooks import disk
from gzhooks.config.layout import Project
from gzhooks.errors import GzError
from gzhooks.ledger.files import LINE_LIMIT, whole_part

SET_ASIDE = ".gzkit/set-aside"


def append(project: Project, obpi_id: str, lines: list[bytes]) -> list[str]:
    """Write the lines in one piece, and sync. Returns what the user should be told."""
    if max(map(len, lines)) > LINE_LIMIT:
        hint = "Shorten the text, or the brief's lists of paths and checks."
        raise GzError(
            "EVENT_TOO_LARGE",
            "The event is over the limit of 1 MiB for a ledger line.",
            hint,
        )
    name = project.ledger_for(obpi_id)
    path = project.path(name)
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    if project.team:
        # The index keeps the folder's stamp in place of the finished OBPIs' files'.
        os.utime(folder)
    with FileIO(path, "a+") as file:
        separator, notices = _mend_tail(project, name, file)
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
    """What `append` would leave in the file, and what the user should be told."""
    name = project.ledger_for(obpi_id)
    with FileIO(project.path(name), "a+") as file:
        separator, notices = _mend_tail(project, name, file)
        file.seek(0)
        return file.readall() + separator + b"".join(lines), notices


def _write(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def _mend_tail(project: Project, name: str, file: FileIO) -> tuple[bytes, list[str]]:
    """Cut off a torn last line.

    Returns what must precede a new line, and what to tell the user.
    """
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
    """Keep unreadable bytes out of git, and out of the cache that people delete."""
    checksum = hashlib.sha256(data).hexdigest()[:12]
    saved = f"{SET_ASIDE}/{os.path.basename(name)}.{checksum}"
    disk.replace(project.path(f"{SET_ASIDE}/.gitignore"), b"*\n")
    disk.replace(project.path(saved), data)
    return saved
