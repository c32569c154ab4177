import pytest

from tests.outbox.support import Plan


@pytest.fixture
def plan(repo):
    """A spec and two phase files, with no events yet."""
    return Plan(repo)
