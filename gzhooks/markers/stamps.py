"""Reads checksummed cache files, and the `stat` stamps that say if one is still valid.

The gate's screen uses this, so it imports next to nothing.
"""

import os
from zlib import crc32

from gzhooks import __version__

# Size, modification time, change time and inode; None for a file that is not there.
Stamp = list[int] | None
# Another release's cache fails the checksum, and is rebuilt.
_SEED = crc32(__version__.encode())
_SMALL_FILE = 16384
_READ = os.O_RDONLY | os.O_NONBLOCK


def stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def unchanged(stamps: dict[str, Stamp]) -> bool:
    """True if each file still has its stamp."""
    for path, expected in stamps.items():
        # `access` says "absent" without the cost of an exception.
        if expected is None:
            if os.access(path, os.F_OK):
                return False
        elif stamp(path) != expected:
            return False
    return True


def read_bytes(path: str) -> bytes | None:
    """A file's bytes, or None on any error. A small one takes three system calls."""
    try:
        descriptor = os.open(path, _READ)
        try:
            data = os.read(descriptor, _SMALL_FILE)
            if len(data) == _SMALL_FILE:
                data += os.read(descriptor, os.fstat(descriptor).st_size)
            return data
        finally:
            os.close(descriptor)
    except OSError:
        return None


def seal(body: bytes) -> bytes:
    """The body, after a line that holds its checksum."""
    return b"%08x\n" % crc32(body, _SEED) + body


def unseal(data: bytes) -> bytes | None:
    """The body that `seal` was given, or None if the checksum is wrong."""
    body = data[9:]
    return body if data[:8] == b"%08x" % crc32(body, _SEED) else None


def read_sealed(root: str, name: str) -> bytes | None:
    """The body of a cache file, unless it is absent or damaged."""
    return unseal(read_bytes(f"{root}/.gzkit/cache/{name}") or b"")
