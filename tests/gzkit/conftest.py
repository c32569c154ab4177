import pytest

from tests.gzkit.real import planned_project


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """gzkit takes seconds to set a project up, so tests get copies of one."""
    return planned_project(tmp_path_factory.mktemp("gzkit"))


@pytest.fixture
def planned(original, tmp_path):
    return original.copy(tmp_path / "demo")


@pytest.fixture
def launched(planned):
    planned.launch()
    return planned
