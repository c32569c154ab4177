"""Throw-away copies of git's staging area and of its object store."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gzhooks.git.pinned import Environment
from gzhooks.git.run import c_quoted


@contextmanager
def scratch_index(index: str | None) -> Iterator[Environment]:
    """The environment in which git works on a copy of this index, or on a new one."""
    with tempfile.TemporaryDirectory() as folder:
        yield copy_index(index, folder)


def copy_index(index: str | None, folder: str) -> Environment:
    """The same, in a folder that the caller removes."""
    copy = os.path.join(folder, "index")
    if index and os.path.exists(index):
        shutil.copy2(index, copy)  # git needs its mtime to spot same-tick edits.
    return {"GIT_INDEX_FILE": copy}


@contextmanager
def scratch_store(store: str) -> Iterator[Environment]:
    """The environment in which git reads this object store, but writes elsewhere."""
    with tempfile.TemporaryDirectory() as folder:
        os.mkdir(os.path.join(folder, "info"))
        with open(os.path.join(folder, "info", "alternates"), "wb") as file:
            file.write(c_quoted(os.fsencode(os.path.abspath(store))) + b"\n")
        yield {"GIT_OBJECT_DIRECTORY": folder}


@contextmanager
def scratch_repository(config: str, hash_name: str) -> Iterator[Environment]:
    """The environment in which git has no files, refs or attributes of this clone's.

    It still reads the `config` file, which a partial clone needs to fetch objects.
    """
    with tempfile.TemporaryDirectory() as folder:
        os.mkdir(os.path.join(folder, "refs"))
        Path(folder, "HEAD").write_text("ref: refs/heads/scratch\n")
        Path(folder, "config").write_bytes(
            b"[include]\npath = %s\n" % c_quoted(os.fsencode(config))
            + b"[core]\nrepositoryFormatVersion = 1\nattributesFile = /dev/null\n"
            + b"[extensions]\nobjectFormat = %s\n" % hash_name.encode()
        )
        places = dict.fromkeys(("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE"), folder)
        yield places | copy_index(None, folder)
