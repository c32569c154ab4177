import pytest

from tests.conftest import copy_of
from tests.flags.shop import BUG, SCOPE, create_shop, edit


@pytest.fixture(scope="session")
def shops(tmp_path_factory, shared_home):
    folder = tmp_path_factory.mktemp("shops")
    create_shop(folder / "set up")
    failing = copy_of(folder / "set up", folder / "failing")
    failing.start("Refunds", *SCOPE)
    edit(failing, *BUG)
    failing.gz("verify", code=1)
    return folder


@pytest.fixture
def shop(shops, tmp_path):
    """The project, with no run."""
    return copy_of(shops / "set up", tmp_path / "project")


@pytest.fixture
def failing(shops, tmp_path):
    """The same, with a run whose check has just failed for a bug in its code."""
    return copy_of(shops / "failing", tmp_path / "project")
