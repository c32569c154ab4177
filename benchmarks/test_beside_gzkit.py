"""Our gate's process against gzkit's, on a project that gzkit set up."""

import compileall
import json
import os
import shlex
import statistics
import subprocess
import sys
from itertools import count

import pytest

import gzhooks
from tests.gzkit.real import GZKIT_GATE, planned_project
from tests.support import GATE, write_call

pytestmark = pytest.mark.usefixtures("one_core")

# gzkit registers its gate behind `uv run`. Leaving that out only favours it.
THEIRS = f"exec {shlex.quote(sys.executable)} {GZKIT_GATE}"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = planned_project(tmp_path_factory.mktemp("gzkit"))
    for package in (gzhooks, sys.modules["gzkit"]):
        assert compileall.compile_dir(os.path.dirname(package.__file__), quiet=2)
    return project


def caller(project, gate, folder, expected):
    """Each call writes another file."""
    numbers = count()

    def call():
        payload = write_call(project / f"{folder}/file_{next(numbers)}.py") | {
            "cwd": str(project.root)
        }
        stdin = json.dumps(payload).encode()
        done = subprocess.run(
            ["sh", "-c", gate], cwd=project.root, input=stdin, capture_output=True
        )
        assert done.returncode == expected, done.stderr

    return call


@pytest.mark.parametrize(
    ("name", "folder", "launched", "expected", "target"),
    [
        ("guarded path, passed", "src/demo", True, 0, 6),
        ("guarded path, denied", "src/demo", False, 2, 6),
        ("unguarded path", "docs", True, 0, 1),
    ],
    ids=["passed", "denied", "unguarded"],
)
def test_faster_than_gzkits_gate(
    original, tmp_path, race, ratio, budget, name, folder, launched, expected, target
):
    project = original.copy(tmp_path / "demo")
    # A gate that cannot import its package passes everything at once, and looks fast.
    for gate in (GATE, THEIRS):
        caller(project, gate, "src/demo", 2)()
    if launched:
        project.launch()
    ours, theirs = (caller(project, gate, folder, expected) for gate in (GATE, THEIRS))
    caller(
        project, GATE, "src/demo", 0 if launched else 2
    )()  # Brings the index up to date.

    times = race(ours, 100, gzkit=theirs)
    ours_ms, theirs_ms = (
        statistics.median(times[key]) * 1000 for key in ("subject", "gzkit")
    )
    speedup = ratio(times["gzkit"], times["subject"])
    detail = f"{ours_ms:.1f} ms against {theirs_ms:.1f} ms"
    budget(f"gzkit's gate over ours, {name}", speedup, at_least=target, detail=detail)
