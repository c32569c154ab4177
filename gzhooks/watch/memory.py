"""How things stood at a conversation's last look, kept in the cache."""

import fcntl
import marshal
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gzhooks.state.conversations import conversation_file, conversations_folder
from gzhooks.state.stamps import Stamp, seal, unseal

_KEPT_FOR_SECONDS = 30 * 24 * 3600


class Memory:
    """Paths are from the project's root. A blank memory has no `position`."""

    def __init__(self) -> None:
        self.looked_at_ns = 0
        # These two are the last survey's.
        self.position: bytes | None = None
        self.checksum = 0
        # Each watched file that was dirty, and each that is watched even when clean.
        self.stamps: dict[str, Stamp] = {}
        self.was_gate_on = True
        # The Allowed Paths of each run that opened files.
        self.open_scopes: list[tuple[str, ...]] = []
        # Each file and fingerprint that was reported, or that is not the agent's doing.
        self.known: set[tuple[str, str]] = set()
        # The reported files that were clean until then, and have not been since.
        self.strays: set[str] = set()
        # The length and the CRC of the whole lines of each dirty ledger file.
        self.extents: dict[str, tuple[int, int]] = {}
        # A fingerprint of what matters to the gate in each control file.
        self.controls: dict[str, str] = {}


@contextmanager
def recalled(root: str, session: str) -> Iterator[Memory]:
    """The conversation's memory, which is saved again if a look has updated it.

    Subagents share a conversation and run commands at the same time, so it is locked.
    """
    conversations_folder(root)
    path = conversation_file(root, session)
    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        memory = Memory()
        saved = unseal(file.read())
        if saved:
            # Unlike JSON, this takes file names that are not text, and needs no import.
            vars(memory).update(marshal.loads(saved))
        last_look = memory.looked_at_ns
        yield memory
        if memory.looked_at_ns != last_look:
            # Emptying the file first would make some file systems sync it.
            file.seek(0)
            file.write(seal(marshal.dumps(vars(memory))))
            file.truncate()


def forget_old_conversations(root: str) -> None:
    oldest = time.time() - _KEPT_FOR_SECONDS
    for entry in os.scandir(conversations_folder(root)):
        # Another conversation may be doing the same.
        with suppress(FileNotFoundError):
            if entry.stat().st_mtime < oldest:
                os.unlink(entry)
