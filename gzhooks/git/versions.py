"""The types for a file's version in git, and for the changes between two trees."""

from collections.abc import Callable
from typing import NamedTuple

# A mode and a blob id, as in "100644 e69de29…", or None if the path is absent.
Version = str | None
# Says whether a path is wanted.
Selector = Callable[[str], bool]

FILE_MODES = ("100644", "100755")
SUBMODULE_MODE = "160000"
FOLDER_MODE = "040000"
# Every mode of a file. The last is a symbolic link's.
MODES = (*FILE_MODES, SUBMODULE_MODE, "120000")


class Delta(NamedTuple):
    before: Version
    after: Version


# Each path that differs. A rename is a deletion and an addition.
Changes = dict[str, Delta]

# Makes `git diff-tree` and `git diff-index` list every path that differs.
RAW_DIFF = ("--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none")


def version_of(mode: bytes, oid: bytes) -> Version:
    return None if mode == b"000000" else f"{mode.decode()} {oid.decode()}"


def blob_of(version: Version) -> str | None:
    return version and version[7:]


def blobs_in(diffs: list[Changes]) -> set[str]:
    """The ids of the versions on either side of these changes."""
    versions = (each for diff in diffs for delta in diff.values() for each in delta)
    return set(filter(None, map(blob_of, versions)))


def mode_of(version: Version) -> str | None:
    return version and version[:6]


def status_of(delta: Delta) -> str:
    """One word for what happened to a path, as a review shows it."""
    if delta.before == delta.after:
        return "restored"
    if delta.after is None:
        return "deleted"
    return "changed" if delta.before else "added"


def parse_raw_diff(output: bytes) -> dict[bytes, Delta]:
    """Each path's delta, from the output of a diff with the `RAW_DIFF` options."""
    fields = output.split(b"\0")
    deltas = {}
    for details, path in zip(fields[::2], fields[1::2], strict=False):
        old_mode, new_mode, old, new, _ = details.removeprefix(b":").split()
        deltas[path] = Delta(version_of(old_mode, old), version_of(new_mode, new))
    return deltas
