"""Runs an adapter and takes its output, within limits on time and size.

The end of the pipe does not tell us that an adapter has finished, because a child that
it leaves behind may hold the pipe open for ever. So we keep a writing end too, and
write a random mark into it once the adapter has exited. All that the adapter wrote
lies before the mark. This needs no polling. A file in place of the pipe would let a
flood fill the disk.
"""

import os
import subprocess
import threading
from contextlib import suppress
from io import FileIO

import msgspec

from gzhooks.delivery.outbox import jsonfile
from gzhooks.processes import end_with_children

REPLY_LIMIT = 2**20

_CHUNK_BYTES = 2**16


class Captured(msgspec.Struct, frozen=True):
    exit_code: int
    # This is None if time ran out. A flood is cut off soon after it passes the limit.
    output: bytes | None


def capture(argv: list[str], folder: str, timeout: float) -> Captured:
    """The process has ended on return. Raises `OSError` if it does not start."""
    reading_end, writing_end = os.pipe()
    try:
        process = subprocess.Popen(
            argv,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=writing_end,
            # What an adapter logs may hold its credentials, and our messages are
            # committed.
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except BaseException:
        os.close(reading_end)
        os.close(writing_end)
        raise
    mark = os.urandom(16)
    outputs: list[bytes] = []

    def mark_the_exit() -> None:
        process.wait()
        # The reader has gone already if there was a flood.
        with suppress(OSError), FileIO(writing_end, "w") as pipe:
            pipe.write(mark)

    def read() -> None:
        with FileIO(reading_end) as pipe:
            outputs.append(_read_output(pipe, mark, process))

    output = None
    try:
        reader = threading.Thread(target=read, daemon=True)
        reader.start()
        threading.Thread(target=mark_the_exit, daemon=True).start()
        reader.join(timeout)
        if outputs:
            output = outputs[0]
    finally:
        # An adapter that has finished may mean its children to live on, as ssh does
        # with a shared connection.
        if output is None or len(output) > REPLY_LIMIT:
            end_with_children(process)
    return Captured(process.wait(), output)


def _read_output(pipe: FileIO, mark: bytes, process: subprocess.Popen[bytes]) -> bytes:
    output, after_exit = _read_to_mark(pipe, mark)
    if process.returncode != 0 or _is_whole(output):
        return bytes(output)
    # The reply may still be on its way through a child, as after `exec > >(tee log)`.
    output += after_exit
    while len(output) <= REPLY_LIMIT and not _is_whole(output):
        chunk = pipe.read(_CHUNK_BYTES)
        if not chunk:
            break
        output += chunk
    return bytes(output)


def _read_to_mark(pipe: FileIO, mark: bytes) -> tuple[bytearray, bytearray]:
    """What came before the mark, and what the last read took from behind it."""
    received = bytearray()
    while len(received) <= REPLY_LIMIT + len(mark):
        # The mark may be split between two reads.
        unsearched = max(0, len(received) - len(mark))
        chunk = pipe.read(_CHUNK_BYTES)
        if not chunk:
            break
        received += chunk
        position = received.find(mark, unsearched)
        if position >= 0:
            return received[:position], received[position + len(mark) :]
    return received, bytearray()


def _is_whole(output: bytearray) -> bool:
    try:
        jsonfile.decode(bytes(output), msgspec.Raw)
    except jsonfile.Malformed:
        return False
    return True
