import pytest

from tests.delivery.support import Plan


@pytest.fixture
def plan(repo):
    """A spec and two phase files, with no events yet."""
    return Plan(repo)
