import pytest


@pytest.fixture(params=[(), ("--team",)], ids=["file", "folder"])
def either(repo, request):
    """A project, in each layout of the ledger."""
    return repo.init(*request.param)
