"""One call can name several paths. The strongest verdict on any of them wins."""

import pytest

from gzhooks.gate import Call
from gzhooks.gate.judge import judge
from gzhooks.gate.screen import certainly_not_ours

CONTROL = ".gzkit/hooks.toml"


@pytest.mark.parametrize(
    ("parts", "action", "about"),
    [
        ({"written": ("README.md", "src/auth/a.py")}, None, ""),
        ({"written": ("README.md", "src/a.py", "src/b.py")}, "deny", "src/a.py"),
        ({"written": (CONTROL, "src/a.py")}, "deny", "src/a.py"),
        ({"written": ("src/auth/a.py", CONTROL)}, "ask", CONTROL),
        ({"written": ("README.md",), "removed": ("src/app.py",)}, "deny", "src/app.py"),
        ({"removed": ("README.md", "src/app.pyc")}, None, ""),
        ({"written": ("src/a.py",), "command": "ls"}, "deny", "src/a.py"),
        ({"written": ("README.md",), "command": "touch src/a.py"}, "deny", "src/a.py"),
    ],
)
def test_the_verdict_on_a_call(project, parts, action, about):
    project.write(".git/info/exclude", "*.pyc\n")
    project.start("Login", "src/auth/**")
    call = Call(str(project.root), **parts)

    verdict = judge(call)

    assert (verdict and verdict.action) == action
    if verdict:
        assert verdict.reason.startswith(about)
        assert not certainly_not_ours(call)


def test_the_screen_passes_a_call_whose_every_part_is_harmless(project):
    project.state()
    call = Call(str(project.root), written=("a.md",), removed=("b.md",), command="ls")
    assert certainly_not_ours(call)


def test_each_path_is_judged_by_its_own_project(project):
    project.write("docs/site/.gzkit/hooks.toml", "guarded = ['pages']")
    call = Call(str(project / "docs"), written=("pages/a.md", "site/pages/a.md"))
    assert judge(call).reason.startswith("pages/a.md is guarded")
