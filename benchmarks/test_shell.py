"""What the gate's process adds to a Bash call, with a new command each time."""

import itertools
import json
import subprocess
import sys

import pytest

from benchmarks.baselines import IMPORT_MSGSPEC
from benchmarks.report import milliseconds
from tests.support import GATE, write_call

pytestmark = pytest.mark.usefixtures("one_core")

ROUNDS = 60
READS = (
    "ls -la src/part{n}",
    "grep -rn 'name{n}\\|a > b' src 2>/dev/null | head -20",
    "git status --short && git log --oneline -{n}",
    "pytest -q tests/test_{n}.py 2>&1 | tail -5",
)
# Each with the exit code that shows it was judged as meant.
PARSED = {
    "no effect": ("for f in a{n} b; do python tool.py \"$f\" | awk '$1 > 2'; done", 0),
    "redirect, passed": ("cat > src/auth/new{n}.py <<'EOF'\nx = {n}\nEOF", 0),
    "sed -i, denied": ("cd src && sed -i 's/1$/{n}/' *.py", 2),
    "rm -r, asks git": ("rm -rf src/__pycache__ build{n}", 0),
    "commit reminder": (
        "git add -A && git commit -m \"$(cat <<'EOF'\nStep {n}\nEOF\n)\"",
        0,
    ),
}


@pytest.fixture
def busy(project):
    project.write(".git/info/exclude", "__pycache__/\n")
    project.write("src/__pycache__/app.pyc", "compiled")
    project.start("Login", "src/auth/**")
    return project


def gate(project, payloads, code=0):
    def call():
        payload = json.dumps(next(payloads) | {"cwd": str(project.root)}).encode()
        done = subprocess.run(
            ["/bin/sh", "-c", GATE], input=payload, capture_output=True
        )
        assert done.returncode == code, done.stderr

    call()  # Compiles the modules, and fills the cache.
    return call


def bash(*templates):
    for n, template in enumerate(itertools.cycle(templates), 1):
        yield write_call(template.format(n=n), tool="Bash", key="command")


def python(code):
    return lambda: subprocess.run(
        [sys.executable, "-c", code], input=b"", capture_output=True, check=True
    )


def test_a_call_that_cannot_write(busy, race, budget, ratio):
    writes = (write_call(busy / f"src/auth/new{n}.py") for n in itertools.count())

    times = race(
        gate(busy, bash(*READS)), ROUNDS, write=gate(busy, writes), bare=python("pass")
    )

    ours, detail = times["subject"], milliseconds(times)
    budget(
        "read-only Bash / Write gate",
        ratio(ours, times["write"]),
        at_most=1,
        detail=detail,
    )
    budget("read-only Bash / python -c pass", ratio(ours, times["bare"]), at_most=1.35)


@pytest.mark.parametrize("kind", PARSED)
@pytest.mark.quick_cases("rm -r, asks git")
def test_a_call_that_is_parsed(busy, race, budget, ratio, kind):
    template, code = PARSED[kind]

    times = race(
        gate(busy, bash(template), code), ROUNDS, msgspec=python(IMPORT_MSGSPEC)
    )

    figure = ratio(times["subject"], times["msgspec"])
    budget(
        f"parsed Bash ({kind}) / import msgspec",
        figure,
        at_most=1.6,
        detail=milliseconds(times),
    )
