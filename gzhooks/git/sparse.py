"""The tracked files that a sparse checkout leaves out."""

import os

from gzhooks.git.run import literal, path_text, records, try_git


def left_out(top: str, *pathspecs: str) -> list[str]:
    """Those of them that match. `top` is that of the work tree."""
    entries = records(try_git(top, "ls-files", "-z", "-t", "--", *pathspecs) or b"")
    flagged = (each.removeprefix(b"S ") for each in entries if each.startswith(b"S "))
    # The same flag may have been set by hand, on a file that is there.
    folder = os.fsencode(top) + b"/"
    return [path_text(name) for name in flagged if not os.path.lexists(folder + name)]


def holder_of_left_out(folders: list[str], name: str) -> str | None:
    """The first folder whose subfolder `name` is left out. The last one is the top."""
    top = folders[-1]
    places = [os.path.relpath(os.path.join(each, name), top) for each in folders]
    hidden = left_out(top, *map(literal, places))
    for folder, place in zip(folders, places, strict=True):
        if any(path.startswith(f"{place}/") for path in hidden):
            return folder
    return None
