"""The gate's process, on what Claude Code really sends."""

import json
import sys
from pathlib import Path

import pytest

from tests.support import BIN, Repo, decision, write_call

PAYLOADS = sorted((Path(__file__).parent / "payloads").glob("*.json"))
WORKTREE = ".claude/worktrees/agent-a3f485b8b8104dcc9"
# The calls that write a guarded file: `src/`, or a notebook or script at the root.
WRITES = {
    "PreToolUse.Bash.after-cd",
    "PreToolUse.Edit",
    "PreToolUse.NotebookEdit",
    "PreToolUse.NotebookEdit.after-cd",
    "PreToolUse.Write",
    "PreToolUse.Write.after-cd",
    "PreToolUse.Write.subagent-worktree",
}


def refused(project, seen_as, cwd):
    answers = {}
    for file in PAYLOADS:
        payload = file.read_text().replace(
            "/home/dev/project", json.dumps(str(seen_as), ensure_ascii=False)[1:-1]
        )
        answers[file.stem] = decision(
            project.hook(
                payload, cwd=cwd, env={"CLAUDE_PROJECT_DIR": "/", "LC_ALL": "C"}
            )
        )
    assert set(answers.values()) <= {"pass", "deny"}
    return {name for name, answer in answers.items() if answer == "deny"}


@pytest.mark.parametrize(
    "place", ["plain", "subfolder", "symlink", "worktree", "mes données $x"]
)
@pytest.mark.quick_cases("worktree")
def test_every_captured_payload_gets_the_right_answer(tmp_path, place):
    project = Repo.create(
        tmp_path / place, {"src/app.py": "x = 1\n", "nb.ipynb": "{}", "s.py": ""}
    ).init()
    if place == "worktree":
        project.git("worktree", "add", "-q", tmp_path / "linked")
        project = Repo(tmp_path / "linked")
    project.git("worktree", "add", "-q", "--detach", WORKTREE)
    seen_as, cwd = project.root, "src" if place == "subfolder" else "."
    if place == "symlink":
        (seen_as := tmp_path / "link").symlink_to(project.root)
    assert refused(project, seen_as, cwd) == WRITES
    project.start("Work", "src", "*.ipynb", "*.py", cwd=cwd)
    assert refused(project, seen_as, cwd) == {"PreToolUse.Write.subagent-worktree"}
    Repo(project / WORKTREE).start("Other", "s.py")
    assert refused(project, seen_as, cwd) == set()


def test_a_write_is_judged_where_it_lands(project):
    (project / "docs").symlink_to("src")
    (project / "src/out").symlink_to("../notes")
    assert (project.gate("docs/a.py"), project.gate("src/out/a.py")) == ("deny", "pass")


def test_multi_edit_and_half_a_surrogate_pair_are_judged(project):
    call = write_call(
        project / "src/\ud83d.py", "MultiEdit", edits=[{"new_string": "\ud83d"}]
    )
    assert decision(project.hook(json.dumps(call))) == "deny"


@pytest.mark.parametrize(
    "stdin",
    [
        "",
        "{",
        "[]",
        "{}",
        b"\xff",
        '{"tool_name":"Write"}',
        '{"tool_name":"Edit","tool_input":[]}',
        "[" * 10**5,
    ],
)
def test_input_that_is_no_payload_exits_1_with_one_line(project, stdin):
    result = project.hook(stdin, code=1)
    assert (result.out, result.err.count("\n")) == ("", 1)


def loaded_by(project, call):
    def modules(*argv, **options):
        lines = project.run(
            sys.executable, "-X", "importtime", *argv, code=None, **options
        ).err.splitlines()
        return {
            line.rpartition("|")[2].strip()
            for line in lines
            if line.startswith("import time:")
        }

    project.hook(call)
    return modules(BIN / "pipeline-gate.py", stdin=json.dumps(call)) - modules(
        "-c", "pass"
    ), modules("-c", "import msgspec")


@pytest.mark.parametrize("path", ["src/auth/a.py", "src/app.py"])
def test_a_warm_answer_loads_little_beyond_msgspec(project, path):
    project.start("Login", "src/auth/*.py")
    loaded, with_msgspec = loaded_by(project, write_call(project / path))
    assert {
        name for name in loaded - with_msgspec if not name.startswith("gzhooks")
    } <= {
        "fnmatch",
        "gc",
        "zlib",
        "_json",
    }
    assert not {"gzhooks.pipeline.events", "gzhooks.ledger"} & loaded


def test_a_call_that_is_not_ours_loads_no_library(project):
    for call in (
        write_call(project / "README.md"),
        write_call("git status | head", "Bash", "command"),
    ):
        loaded, _ = loaded_by(project, call)
        assert {name for name in loaded if not name.startswith("gzhooks")} <= {
            "gc",
            "zlib",
            "_json",
        }


@pytest.mark.parametrize(
    ("command", "expected"),
    [("git commit --no-verify", "deny"), ("Get-ChildItem .\\src", "pass")],
)
def test_the_powershell_tool_reaches_the_gate(project, command, expected):
    settings = json.loads((project / ".claude/settings.local.json").read_text())
    (group,) = settings["hooks"]["PreToolUse"]

    assert "PowerShell" in group["matcher"].split("|")
    assert (
        decision(project.hook(write_call(command, "PowerShell", "command"))) == expected
    )
