import sys

import pytest

from gzhooks.gate.readonly import certainly_reads


@pytest.mark.parametrize(
    "command",
    [
        "ls -la src/*.py",
        "cat a.py | head -n 20",
        "grep -rn \"a\\|b > c\" src --include='*.py' 2>/dev/null",
        "rg 'def (a|b)$' -t py | wc -l",
        "cd src && git status --short; git log --oneline -5\ngit diff HEAD~1",
        "pytest -q tests/test_a.py::test_b 2>&1 | tail -20",
        "uv run pytest -k 'a and not b'",
        "npm test > /dev/null 2>&1 || echo failed",
        "sed -n '10,25p' café.py",
        "find . -name '*.py' -not -path './.venv/*'",
    ],
)
def test_the_commands_that_agents_run_most_are_recognised(command):
    assert certainly_reads(command)


@pytest.mark.parametrize(
    "command",
    [
        "ls > a",
        "ls >/dev/null.txt",
        "ls >&1a",
        "ls; rm a",
        "ls\nrm a",
        "ls & rm a",
        "ls | tee a",
        "cat <(rm a)",
        'echo "$(rm a)"',
        'echo "`rm a`"',
        'echo "\\"" > a "\\""',
        "echo \\' > a \\'",
        "echo #'\nrm a #'",
        "echo 'open",
        "sed -n -i p a",
        "sed -n p a '-i'",
        "git commit",
        "git -C . commit",
        "gz done",
        "ls " * 5000,
    ],
    ids=lambda command: command[:30],
)
def test_anything_else_goes_to_the_full_reader(command):
    assert not certainly_reads(command)


def test_it_imports_nothing(repo):
    code = (
        "import sys; had = {*sys.modules}; import gzhooks.gate.readonly; "
        "print(*sorted({*sys.modules} - had))"
    )

    assert repo.run(sys.executable, "-c", code).out.split() == [
        "gzhooks",
        "gzhooks.gate",
        "gzhooks.gate.readonly",
    ]
