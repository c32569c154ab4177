"""Reads which files a patch names, in the format of the `apply_patch` tool.

    *** Begin Patch
    *** Update File: src/old.py
    *** Move to: src/new.py
    @@
    -x = 1
    +x = 2
    *** Delete File: src/gone.py
    *** End Patch

Several hosts have the tool, and each forgives other slips, such as a wrapper around the
patch or a missing space. So every header counts, whatever is wrong with the rest.
"""

from gzhooks.gate import Call

_ADD = "*** Add File"
_UPDATE = "*** Update File"
_MOVE = "*** Move to"
_DELETE = "*** Delete File"


def patch_call(folder: str, patch: str) -> Call:
    """What applying the patch in this folder would write and remove."""
    written: list[str] = []
    removed: list[str] = []
    previous = ""
    for header, path in _headers(patch):
        if header == _MOVE and previous == _UPDATE:
            removed.append(written.pop())
        if header == _DELETE:
            removed.append(path)
        else:
            written.append(path)
        previous = header
    return Call(folder, written=tuple(written), removed=tuple(removed))


def _headers(patch: str) -> list[tuple[str, str]]:
    """Each header with the path that it names, in order."""
    found = []
    in_update = False
    # `splitlines` would also split at a form feed, which a file's text can hold.
    for line in patch.split("\n"):
        # Within an update, a leading space marks a line of the file itself.
        if "***" not in line or (in_update and line.startswith(" ")):
            continue
        header, _, path = line.strip().partition(":")
        if header not in (_ADD, _UPDATE, _MOVE, _DELETE):
            continue
        in_update = header in (_UPDATE, _MOVE)
        # No file has an empty name or one with a NUL, so the tool fails on those.
        if path.strip() and "\0" not in path:
            found.append((header, path.strip()))
    return found
