"""Each shortcut against the plain call that it replaces, on the path that it serves.

A shortcut that no longer pays fails here, and should be deleted.
"""

import itertools
import sys

import pytest

from benchmarks.report import milliseconds
from benchmarks.test_gate import process
from gzhooks import shortcuts
from tests.support import BIN, judge_write, write_call

pytestmark = pytest.mark.usefixtures("one_core")

# Without its shortcut, a path should take 5% longer. Under 1%, the run fails.
PAYS = {"at_least": 1.05, "noise": 1.04}
# Each defines `plain`, which does the shortcut's job by public means.
PLAIN = {
    "parse_json": "from json import loads as plain",
    "import_msgspec": "def plain(): import msgspec",
    "load_grammar": (
        "def plain(name):\n"
        "    import tree_sitter, tree_sitter_bash\n"
        "    return tree_sitter.Language(tree_sitter_bash.language())"
    ),
    "exit_at_once": "from sys import exit as plain",
    "raw_environment": "import os\ndef plain(): return os.environb",
    "real_path": "from os.path import realpath as plain",
}
GATE = (
    f"exec(open({str(BIN / 'pipeline-gate.py')!r}).read(), {{'__name__': '__main__'}})"
)


def test_every_shortcut_is_measured():
    functions = [name for name, value in vars(shortcuts).items() if callable(value)]
    assert {name for name in functions if not name.startswith("_")} == set(PLAIN)


@pytest.mark.parametrize(
    ("name", "target", "code"),
    [
        ("parse_json", "docs/a.md", 0),
        ("import_msgspec", "src/app.py", 2),
        ("exit_at_once", "src/app.py", 2),
        ("load_grammar", "rm src/app.py", 2),
    ],
)
def test_a_shortcut_of_the_process(project, name, target, code, race, ratio, budget):
    call = write_call(project / target)
    if " " in target:
        call = write_call(target, tool="Bash", key="command", cwd=str(project.root))

    def gate(*before):
        script = "\n".join(["from gzhooks import shortcuts", *before, GATE])
        return process(project, [sys.executable, "-c", script], lambda _: call, code)

    project.gz("state")
    times = race(gate(PLAIN[name], f"shortcuts.{name} = plain"), 60, shortcut=gate())

    budget(
        f"the gate's process without {name}",
        ratio(*times.values()),
        detail=milliseconds(times),
        **PAYS,
    )


@pytest.mark.parametrize("name", ["raw_environment", "real_path"])
def test_a_shortcut_of_the_resident_gate(project, name, race, ratio, budget):
    project.start("Login", "src/auth/**")
    paths = (str(project / f"src/auth/f{n}.py") for n in itertools.count())
    assert judge_write(next(paths)) is None
    shortcut, defined = getattr(shortcuts, name), {}
    exec(PLAIN[name], defined)
    ours = [each for key, each in sys.modules.items() if key.startswith("gzhooks.")]
    users = [module for module in ours if getattr(module, name, None) is shortcut]

    def judging_with(function):
        def judge_some():
            for module in users:
                setattr(module, name, function)
            for path in itertools.islice(paths, 20):
                assert judge_write(path) is None

        return judge_some

    try:
        plain = judging_with(defined["plain"])
        times = race(plain, 300, shortcut=judging_with(shortcut))
    finally:
        judging_with(shortcut)()

    budget(
        f"judging a write without {name}",
        ratio(*times.values()),
        detail=f"{milliseconds(times)} for 20",
        **PAYS,
    )
