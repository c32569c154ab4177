"""Runs the manual's commands to install beside gzkit and to remove gzhooks.

Needs the package index.
"""

import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import version

import pytest

from tests.support import BIN, CHECKOUT, Repo

# Found before HOME becomes a scratch folder, so that packages are not downloaded for
# each test.
UV_CACHE = subprocess.run(
    [BIN / "uv", "cache", "dir"], capture_output=True, text=True, check=True
).stdout


def blocks(heading):
    section = (
        (CHECKOUT / "docs/integration/gzkit.md")
        .read_text()
        .split(f"### {heading}\n")[1]
        .split("\n#")[0]
    )
    return re.findall(r"(?s)```sh\n(.*?)```", section)


@pytest.mark.parametrize(
    ("heading", "only_gzkit"),
    [
        ("With uv tool", "uv tool install --python 3.13 py-gzkit"),
        (
            "In a shared virtual environment",
            'uv venv --python 3.13 "$VIRTUAL_ENV"; uv pip install py-gzkit',
        ),
    ],
    ids=["tool", "venv"],
)
def test_gz_outlives_installing_and_removing_gzhooks(
    launched, tmp_path, heading, only_gzkit
):
    for name in ("gzhooks", "hooks"):
        shutil.copytree(CHECKOUT / name, tmp_path / "gzhooks" / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, tmp_path / "gzhooks")
    pin = tmp_path / "constraints.txt"
    pin.write_text(f"py-gzkit=={version('py-gzkit')}\n")
    (tmp_path / "path").mkdir()
    (tmp_path / "path/uv").symlink_to(BIN / "uv")
    (tmp_path / "path/python3.13").symlink_to(os.path.realpath(sys.executable))
    programs = tmp_path / "env/bin"
    env = {
        "VIRTUAL_ENV": str(programs.parent),
        "UV_TOOL_BIN_DIR": str(programs),
        "UV_TOOL_DIR": str(tmp_path / "tools"),
        "UV_CACHE_DIR": UV_CACHE.strip(),
        "UV_CONSTRAINT": str(pin),
        "UV_PYTHON_DOWNLOADS": "never",
        # uv looks for Python here, and must not find the environment that the tests run
        # in.
        "PATH": os.pathsep.join([str(tmp_path / "path"), os.defpath]),
    }
    install, remove = blocks(heading)
    gzkits_answer = launched.gzkit("state", "--json").json

    Repo(tmp_path).run("sh", "-ec", f"{only_gzkit}\n{install}", env=env)
    assert launched.run(programs / "gz", "state", "--json").json == gzkits_answer
    launched.forget()
    launched.run(programs / "gz", "state", "--repair")
    assert launched.gzkit_gate() == 0
    launched.run(programs / "gzhooks", "init", "--no-git-hooks")
    assert str(tmp_path) in (launched / ".claude/settings.local.json").read_text()
    launched.run(programs / "gzhooks", "uninstall")

    Repo(tmp_path).run("sh", "-ec", remove, env=env)
    assert not (programs / "gzhooks").exists()
    assert launched.run(programs / "gz", "state", "--json").json == gzkits_answer
