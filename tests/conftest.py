import os
from pathlib import Path

import pytest

from tests.support import Repo, isolate


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test runs as a human, with a scratch HOME and a git identity."""
    return isolate(tmp_path_factory.mktemp("home"), monkeypatch)


@pytest.fixture
def repo(tmp_path):
    """A git repository with one commit, which gzhooks has not touched."""
    return Repo.create(tmp_path / "project")


@pytest.fixture
def project(repo):
    """The same after `gz init`, committed, with no git hooks."""
    return repo.init()


@pytest.fixture
def corpus():
    if "GZHOOKS_CORPUS" not in os.environ:
        pytest.skip("GZHOOKS_CORPUS does not name the folder of public sample files")
    return Path(os.environ["GZHOOKS_CORPUS"])


@pytest.fixture(params=[(), ("--team",)], ids=["file", "folder"])
def either(repo, request):
    """A project, in each layout of the ledger."""
    return repo.init(*request.param)
