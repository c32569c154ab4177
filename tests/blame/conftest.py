import pytest

from tests.audit.support import configure
from tests.change.support import F, long
from tests.conftest import copy_of


def with_base(project):
    project.start("Base")
    project.write(F, long())
    project.gz("done", stdin="y\n")
    project.git("switch", "-qc", "work")
    return project


@pytest.fixture
def work(templates, tmp_path):
    """A project on the branch `work`, whose file `F` a run called `base` wrote."""
    return with_base(copy_of(templates / "folder", tmp_path / "project"))


@pytest.fixture(params=["a folder and one commit", "a file and two commits"])
def any_work(request):
    """The same, with each layout of the ledger and each `single_commit`."""
    if "folder" in request.param:
        return request.getfixturevalue("work")
    work = with_base(request.getfixturevalue("project"))
    configure(work, single_commit="false")
    return work
