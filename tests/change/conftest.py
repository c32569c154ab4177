import pytest

from tests.change.support import F, G, long
from tests.conftest import copy_of
from tests.support import Repo


@pytest.fixture(scope="session")
def branched(tmp_path_factory):
    files = {F: long(), G: long(line0="g"), "settings.cfg": "off\n"}
    root = tmp_path_factory.mktemp("branched") / "project"
    Repo.create(root, files).init("--team").git("switch", "-qc", "work")
    return root


@pytest.fixture
def work(branched, tmp_path):
    """A project with two long files, on the new branch `work`."""
    return copy_of(branched, tmp_path / "project")
