"""The gate's budgets for each other host, on the command that is registered for it."""

import itertools
import json
import subprocess
import sys

import pytest

from benchmarks.baselines import IMPORT_MSGSPEC
from benchmarks.ledgers import fill
from benchmarks.report import milliseconds
from tests.hosts.support import OPTIONAL_HOSTS, SENDERS, GeminiSender, registered
from tests.support import BIN, GATE, write_call

pytestmark = pytest.mark.usefixtures("one_core")

ROUNDS = 60
# Each is a host, and the host whose entries it runs.
ROUTES = [(name, name) for name in OPTIONAL_HOSTS]
ROUTES += [("copilot", "claude"), ("cursor", "claude")]


@pytest.fixture
def everyone(project):
    project.init(*(f"--host={name}" for name in OPTIONAL_HOSTS))
    return fill(project, 3_000)


def gate(host, payload_for, expected):
    command = ["sh", "-c", registered(host.repo, host.entries, "gate")]
    numbers = itertools.count()

    def call():
        stdin = json.dumps(payload_for(next(numbers))).encode()
        done = subprocess.run(command, input=stdin, capture_output=True, check=True)
        decision = host.decision(json.loads(done.stdout))[0] if done.stdout else "pass"
        assert (decision, done.stderr) == (expected, b"")

    call()  # This compiles the modules, and fills the cache.
    return call


def python(code):
    argv = [sys.executable, "-c", code]
    return lambda: subprocess.run(argv, input=b"", capture_output=True, check=True)


# Each is the payload's kind and text, the decision, the baseline, and the budget.
CALLS = {
    "guarded write, passed": (
        "write",
        "src/auth/f{}.py",
        "pass",
        IMPORT_MSGSPEC,
        1.05,
    ),
    "guarded write, denied": (
        "write",
        "src/tax/f{}.py",
        "deny",
        IMPORT_MSGSPEC,
        1.05,
    ),
    "unguarded file": ("write", "docs/f{}.md", "pass", "pass", 1.35),
    "read-only command": ("shell", "grep -rn w{} src | head", "pass", "pass", 1.35),
    "parsed command": ("shell", "echo > src/tax/f{}.py", "deny", IMPORT_MSGSPEC, 1.6),
}


@pytest.mark.parametrize("kind", CALLS)
@pytest.mark.parametrize("route", ROUTES, ids=" by ".join)
def test_a_hosts_call(everyone, route, kind, race, ratio, budget):
    host = SENDERS[route[0]](everyone, route[1])
    tool, text, expected, baseline, at_most = CALLS[kind]
    call = gate(host, lambda n: getattr(host, tool)(text.format(n)), expected)

    times = race(call, ROUNDS, python=python(baseline))

    budget(
        f"{' by '.join(route)}: {kind}, against {baseline.split('; ')[-1]}",
        ratio(*times.values()),
        at_most=at_most,
        detail=milliseconds(times),
    )


def test_geminis_edit_of_a_file_that_must_be_searched_for(
    everyone, race, ratio, budget
):
    """This asks git, so it has the budget of a command that does."""
    gemini = GeminiSender(everyone)
    edit = {"file_path": "app.py", "old_string": "x"}
    call = gate(gemini, lambda _: gemini.payload("BeforeTool", "replace", edit), "deny")

    times = race(call, ROUNDS, msgspec=python(IMPORT_MSGSPEC))

    budget(
        "gemini: edit by a bare name, against import msgspec",
        ratio(*times.values()),
        at_most=1.6,
        detail=milliseconds(times),
    )


def test_geminis_commit(everyone, race, ratio, budget):
    """Any other host's commit costs a call of the gate, and then git's hook."""
    everyone.write("src/auth/login.py", "")
    everyone.git("add", "-A")
    gemini, command = GeminiSender(everyone), "git add -A && git commit -m Work"
    payload = write_call(command, "Bash", "command") | {"cwd": str(everyone.root)}

    def gate_and_hook():
        assert everyone.run("sh", "-c", GATE, stdin=json.dumps(payload)).out
        everyone.run(BIN / "gzhooks-hook", "pre-commit")

    call = gate(gemini, lambda _: gemini.shell(command), "advise")
    times = race(call, ROUNDS // 3, elsewhere=gate_and_hook)

    budget(
        "gemini: commit, against another host's gate and git's hook",
        ratio(*times.values()),
        at_most=1.5,
        detail=milliseconds(times),
    )
