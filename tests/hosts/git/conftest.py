import shutil

import pytest

from tests.support import BIN, CHECKOUT, Repo


@pytest.fixture(scope="session")
def origin(tmp_path_factory):
    """The URL of a git repository that holds the working files of gzhooks."""
    root = tmp_path_factory.mktemp("origin")
    for name in ("gzhooks", "hooks"):
        shutil.copytree(
            CHECKOUT / name, root / name, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in (".pre-commit-hooks.yaml", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, root)
    Repo(root).git("init", "-q")
    Repo(root).commit()
    return root.as_uri()


@pytest.fixture(autouse=True)
def runner_homes(home, tmp_path_factory, monkeypatch):
    """pre-commit and prek each install gzhooks once, for all the tests."""
    for name in ("PRE_COMMIT_HOME", "PREK_HOME"):
        monkeypatch.setenv(name, str(tmp_path_factory.getbasetemp() / name.lower()))


@pytest.fixture
def only(tmp_path):
    """An environment whose PATH has git and just the named programs of ours."""

    def environment(*programs):
        folder = tmp_path / "-".join(["bin", *programs])
        folder.mkdir()
        for program in (shutil.which("git"), *(BIN / name for name in programs)):
            (folder / str(program).rpartition("/")[2]).symlink_to(program)
        return {"PATH": str(folder)}

    return environment
