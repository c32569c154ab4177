"""git's index: staging files in it, scratch copies, sparse checkouts, line endings.

Outside a project the gate may ask what a sparse checkout leaves out, so `tempfile` and
`shutil` load only when they are needed.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager

from gzhooks.git.pinned_config import Environment
from gzhooks.git.run import (
    as_records,
    git,
    git_id,
    git_line,
    literal,
    path_text,
    records,
    run_as_the_user,
    try_git,
)
from gzhooks.git.versions import Version
from gzhooks.git.worktrees import Location

_UPDATE = ("update-index", "--add", "--remove", "--replace")
_BY_ID = ("-z", "--index-info")
# So many entries fit on a command line, whatever their paths.
_MOST_ARGUMENTS = 25


def update_index(
    where: Location,
    versions: Mapping[bytes, Version],
    from_disk: Collection[bytes],
    env: Environment | None,
    *options: str,
) -> None:
    """Stage these versions, and then these files as they are on disk.

    git reads only one list from its input, so a few versions go on the command line.
    """
    arguments = []
    if len(versions) <= _MOST_ARGUMENTS and all(versions.values()):
        for name, version in versions.items():
            arguments += ["--cacheinfo", *str(version).split(), os.fsdecode(name)]
    else:
        # Deletions come first, since a new file may replace a folder.
        names = sorted(versions, key=lambda name: (bool(versions[name]), name))
        removal = "0 " + "0" * where.id_length
        entries = [(name, versions[name] or removal) for name in names]
        git(where.top, *_UPDATE, *_BY_ID, stdin=_index_info(entries), env=env)
    if arguments or from_disk:
        update = (*_UPDATE, *options, *arguments, "-z", "--stdin")
        git(where.top, *update, stdin=as_records(sorted(from_disk)), env=env)


def write_tree(top: str, versions: dict[bytes, str], store: Environment) -> str:
    """Store a tree of just these files, by way of a scratch index. Gives its id."""
    with scratch_index(None) as index:
        env = index | store
        git(top, "update-index", *_BY_ID, stdin=_index_info(versions.items()), env=env)
        return git_id(top, "write-tree", env=env)


def _index_info(entries: Iterable[tuple[bytes, str]]) -> bytes:
    return as_records([version.encode() + b"\t" + name for name, version in entries])


@contextmanager
def scratch_index(index: str | None) -> Iterator[Environment]:
    """The environment in which git works on a copy of this index, or on a new one."""
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        yield copy_index(index, folder)


def copy_index(index: str | None, folder: str) -> Environment:
    """Copy the index into a folder, and return the environment that uses the copy."""
    import shutil

    copy = os.path.join(folder, "index")
    if index and os.path.exists(index):
        shutil.copy2(index, copy)  # git needs its mtime to spot same-tick edits.
    return {"GIT_INDEX_FILE": copy}


def left_out(top: str, *pathspecs: str) -> list[str]:
    """The tracked files that match, and that a sparse checkout leaves out."""
    entries = records(try_git(top, "ls-files", "-z", "-t", "--", *pathspecs) or b"")
    flagged = (each.removeprefix(b"S ") for each in entries if each.startswith(b"S "))
    # The same flag may have been set by hand, on a file that is there.
    folder = os.fsencode(top) + b"/"
    return [path_text(name) for name in flagged if not os.path.lexists(folder + name)]


def folder_with_left_out(folders: list[str], name: str) -> str | None:
    """The first folder in whose subfolder `name` a sparse checkout leaves files out.

    The last of the `folders` is the top of the work tree.
    """
    top = folders[-1]
    subfolders = [os.path.relpath(os.path.join(each, name), top) for each in folders]
    hidden = left_out(top, *map(literal, subfolders))
    for folder, subfolder in zip(folders, subfolders, strict=True):
        if any(path.startswith(f"{subfolder}/") for path in hidden):
            return folder
    return None


def attributes_of(root: str, path: str) -> dict[str, str]:
    """Each attribute that a rule gives the path: `set`, `unset`, or a value."""
    fields = records(git(root, "check-attr", "-z", "--all", "--", path))
    names, values = map(path_text, fields[1::3]), map(path_text, fields[2::3])
    return dict(zip(names, values, strict=True))


def converts_to_crlf(root: str, attributes: dict[str, str]) -> bool:
    """True if git would check out a file that has these attributes with CRLF."""
    if attributes.get("text") == "unset":
        return False
    if "eol" in attributes:
        return attributes["eol"] == "crlf"
    if _is_true(root, "core.autocrlf"):
        return True
    return "text" in attributes and git_line(root, "config", "core.eol") == "crlf"


def newline_for(root: str, path: str) -> str:
    """The line ending for a new text file.

    Under `core.safecrlf`, git refuses to add one that it would check out differently.
    """
    is_strict = _is_true(root, "core.safecrlf")
    if is_strict and converts_to_crlf(root, attributes_of(root, path)):
        return "\r\n"
    return "\n"


def _is_true(root: str, key: str) -> bool:
    """True if the user has this setting on, whatever we pin it to."""
    answer = run_as_the_user(root, "config", "--type=bool", key, env={})
    return answer.stdout.strip() == b"true"
