"""Draws review.svg from a real `gz done`, in a scratch repository and a real terminal.

Run it in the development environment: uv run python docs/draw_review.py
"""

import io
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pexpect
from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

COLUMNS = 100
CODE, TESTS = "src/auth/login.py", "tests/auth/test_login.py"
BEFORE = {
    ".gitignore": "__pycache__/\n",
    "pyproject.toml": '[tool.pytest]\npythonpath = ["src"]\n',
    CODE: """\
def log_in(user, password):
    return bool(password) and password == user["password"]
""",
    TESTS: """\
import pytest
from auth.login import log_in


def test_the_right_password_passes():
    assert log_in({"password": "right"}, "right")


def test_an_empty_one_does_not():
    assert not log_in({"password": ""}, "")
""",
}
WITH_A_BUG = """\
import hmac


def log_in(user, password):
    return hmac.compare_digest(user["password"], password)
"""
SKIP = "def test_an_empty", '@pytest.mark.skip(reason="flaky")\ndef test_an_empty'


def real_review(folder):
    """What the terminal shows, up to the question."""
    root = folder / "project"
    env = {
        "HOME": str(folder),
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
        "TERM": "xterm",
        "GIT_CONFIG_NOSYSTEM": "1",
    }

    def run(line):
        subprocess.run(
            line, shell=True, cwd=root, env=env, check=True, capture_output=True
        )

    def write(files):
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)

    (folder / ".gitconfig").write_text(
        "[user]\nname = Demo\nemail = demo@example.com\n"
    )
    write(BEFORE)
    run("git init && gz init --no-git-hooks && git add -A && git commit -m 'Set up'")
    run("gz start 'Login' --allow 'src/auth/**' 'tests/auth/**'")
    write({CODE: WITH_A_BUG})
    run("! gz verify")
    write({TESTS: BEFORE[TESTS].replace(*SKIP)})
    run("gz verify")
    child = pexpect.spawn(
        "gz done", cwd=root, env=env, dimensions=(40, COLUMNS), encoding="utf-8"
    )
    child.expect(r"/N\] $")
    screen = child.before + child.after
    child.close()
    return screen.replace("\r\n", "\n")


def as_svg(screen):
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    console.print(Text.from_ansi(f"$ gz done\n{screen}"))
    svg = console.export_svg(title="", theme=MONOKAI, unique_id="review")
    # The picture must not load a font from another site.
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    return re.sub(r" +$", "", svg, flags=re.MULTILINE)


if __name__ == "__main__":
    target = (
        Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("review.svg")
    )
    with tempfile.TemporaryDirectory() as scratch:
        target.write_text(as_svg(real_review(Path(scratch))), encoding="utf-8")
