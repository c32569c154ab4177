import os
import sys

import pytest

from tests.support import BIN, clone_of_gzhooks


@pytest.fixture
def clone(tmp_path):
    """gzhooks, as a user has cloned it from a forge."""
    clone = clone_of_gzhooks(tmp_path / "gzhooks")
    clone.git("remote", "add", "origin", "https://example.com/gzhooks.git")
    clone.git("update-ref", "refs/remotes/origin/main", "HEAD")
    return clone


@pytest.fixture
def tools(home, bare_path, monkeypatch):
    """The user's own bin folder, on a PATH that has uv and pytest but no gzhooks."""
    folder = home / ".local/bin"
    folder.mkdir(parents=True)
    for program in ("uv", "pytest"):
        (folder / program).symlink_to(BIN / program)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{bare_path}")
    monkeypatch.setenv("UV_PYTHON", os.path.realpath(sys.executable))
    return folder
