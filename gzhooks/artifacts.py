"""References to files: a path that stays inside its root, and the file's hash."""

import hashlib
import os
import re

from gzhooks.errors import GzError


def resolve_inside(root: str, relative: str) -> str:
    """The real path of a file inside `root`.

    Refuses a path that is absolute, climbs out, or leaves through a symlink.
    """
    parts = re.split(r"[/\\]", relative)
    if (
        not parts[0]
        or ".." in parts
        or "\0" in relative
        or re.match(r"[A-Za-z]:", relative)
    ):
        hint = "Give a relative path without `..`."
        raise GzError(
            "BAD_ARTIFACT_PATH", f"{relative!r} is not a path inside {root}.", hint
        )
    real_root = os.path.realpath(root)
    real = os.path.realpath(os.path.join(real_root, relative))
    if real == real_root:
        raise GzError(
            "BAD_ARTIFACT_PATH", f"{relative!r} is {root} itself.", "Name a file in it."
        )
    if os.path.commonpath([real_root, real]) != real_root:
        message = f"{relative} leads out of {root} through a symbolic link."
        raise GzError("ARTIFACT_ESCAPE", message, "Put the file itself there.")
    if not os.path.isfile(real):
        raise GzError(
            "ARTIFACT_MISSING",
            f"{relative} is not a file in {root}.",
            "Check the path.",
        )
    return real


def sha256_inside(root: str, relative: str) -> str:
    with open(resolve_inside(root, relative), "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
