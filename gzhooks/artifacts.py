"""Resolves a reference to a file, which must stay inside its root."""

import os
import re

from gzhooks.errors import GzError


def resolve_inside(root: str, relative: str) -> str:
    """The real path of a file inside `root`.

    Refuses a path that is absolute, climbs out, or leaves through a symlink.
    """
    parts = re.split(r"[/\\]", relative)
    is_absolute = not parts[0] or re.match(r"[A-Za-z]:", relative)
    if is_absolute or ".." in parts or "\0" in relative:
        message = f"{relative!r} is not a path inside {root}."
        raise GzError(
            "BAD_ARTIFACT_PATH", message, "Give a relative path without `..`."
        )
    real_root = os.path.realpath(root)
    real = os.path.realpath(os.path.join(real_root, relative))
    if real == real_root:
        message = f"{relative!r} is {root} itself."
        raise GzError("BAD_ARTIFACT_PATH", message, "Name a file in it.")
    if os.path.commonpath([real_root, real]) != real_root:
        message = f"{relative} leads out of {root} through a symbolic link."
        raise GzError("ARTIFACT_ESCAPE", message, "Put the file itself there.")
    if not os.path.isfile(real):
        message = f"{relative} is not a file in {root}."
        raise GzError("ARTIFACT_MISSING", message, "Check the path.")
    return real
