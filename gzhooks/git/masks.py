"""Recognises the mounts of an agent's sandbox, which git takes for changed files.

On Linux, a sandbox keeps a command from a path by mounting something over it.

- A **mask** is such a mount, as the command sees it: `/dev/null` or a decoy over a
  file, or an empty tmpfs over a folder. git finds the file changed, or the folder's
  files deleted. What they really hold cannot be known from there.
- A **placeholder** is the empty, read-only file that bubblewrap creates to mount on,
  where there was none. Every process sees it, until the agent's last command has ended.
  If the agent is killed, it stays.
"""

import os
import re
import stat
from functools import cached_property

_PLACEHOLDER_MODE = stat.S_IFREG | 0o444
# What is mounted, as a path within its own file system, and that file system's type.
_Mount = tuple[bytes, bytes]


class Masks:
    """The masks and placeholders under a folder. Paths are from that folder."""

    def __init__(self, folder: str) -> None:
        self._folder = os.path.join(os.fsencode(folder), b"")

    def over(self, path: str | bytes) -> bytes | None:
        """The path of the mask that hides this file from us, if one does."""
        name = os.fsencode(path)
        mount = self._own_mounts.get(name)
        if mount and not os.path.isdir(self._folder + name):
            # A file that is only made read-only is mounted on itself.
            source, _ = mount
            is_itself = os.path.basename(source) == os.path.basename(name)
            return None if is_itself else name
        for folder in self._tmpfs_folders:
            # People also keep real files in a tmpfs.
            is_inside = name.startswith(folder + b"/")
            if is_inside and not os.path.lexists(self._folder + name):
                return folder
        return None

    def may_be_inside(self, name: bytes) -> bool:
        """Whether anything is mounted inside this folder."""
        return any(each.startswith(name + b"/") for each in self._own_mounts)

    def is_placeholder(self, path: str | bytes) -> bool:
        """Whether the file is there only for a sandbox to mount on.

        A person's own file can be empty and read-only too. So it must also have a name
        that a sandbox always protects, or be mounted on at this moment.
        """
        name = os.fsencode(path)
        try:
            found = os.lstat(self._folder + name)
        except OSError:
            return False
        if found.st_size or found.st_mode != _PLACEHOLDER_MODE:
            return False
        # The watch asks this of every new file, and few get so far.
        from gzhooks.agents import is_protected_by_a_sandbox

        return is_protected_by_a_sandbox(os.fsdecode(name)) or name in self._all_mounts

    @cached_property
    def _own_mounts(self) -> dict[bytes, _Mount]:
        return self._mounts_of("self")

    @cached_property
    def _tmpfs_folders(self) -> list[bytes]:
        mounts = self._own_mounts.items()
        return [name for name, (_, file_system) in mounts if file_system == b"tmpfs"]

    @cached_property
    def _all_mounts(self) -> set[bytes]:
        """The paths that any process has mounted on."""
        processes = os.listdir("/proc") if os.path.isdir("/proc") else []
        numbered = filter(str.isdigit, processes)
        return {name for process in numbered for name in self._mounts_of(process)}

    def _mounts_of(self, process: str) -> dict[bytes, _Mount]:
        """The process's mounts under the folder, as proc_pid_mountinfo(5) has them."""
        try:
            with open(f"/proc/{process}/mountinfo", "rb") as file:
                lines = file.readlines()
        except OSError:
            return {}  # The process has ended, or this is not Linux.
        mounts = {}
        for line in lines:
            _, _, _, source, point, *others = line.split(b" ")
            point = _unescaped(point)
            if point.startswith(self._folder):
                file_system = others[others.index(b"-") + 1]
                name = point.removeprefix(self._folder)
                mounts[name] = _unescaped(source), file_system
        return mounts


def _unescaped(field: bytes) -> bytes:
    """The path in a field, where white space and backslashes are written in octal."""
    return re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), field)
