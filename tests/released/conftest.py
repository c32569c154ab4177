import os
import sys

import pytest

from tests.support import BIN, CHECKOUT, Repo, isolate

RELEASE, COMMIT = "0.1.0", "9df052a"


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """The folder of the release's programs, installed from our own history."""
    folder, checkout = tmp_path_factory.mktemp("released"), Repo(CHECKOUT)
    archive = folder / f"gzhooks-{RELEASE}.tar.gz"
    found = checkout.run("git", "cat-file", "-e", COMMIT, code=None).code == 0
    if not found and not os.environ.get("CI"):
        pytest.skip(f"this copy has no commit {COMMIT}; fetch its whole history")
    checkout.git("archive", "--prefix=gzhooks/", f"--output={archive}", COMMIT)
    with pytest.MonkeyPatch.context() as monkeypatch:
        isolate(tmp_path_factory.mktemp("home"), monkeypatch)
        uv, scripts = Repo(folder), folder / "venv/bin"
        uv.run(BIN / "uv", "venv", "--python", sys.executable, "venv")
        install = (
            "pip",
            "install",
            "--compile-bytecode",
            "--python",
            scripts / "python",
        )
        uv.run(BIN / "uv", *install, archive)
        assert uv.run(scripts / "gzhooks", "--version").out == f"gzhooks {RELEASE}\n"
    return scripts
