"""Gemini's shell runs no git hook, so the gate foresees what the hook would say."""

import pytest

from tests.hosts.support import GeminiSender
from tests.support import AGENT

ITS_SHELL = {
    "GEMINI_CLI": "1",
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "core.hooksPath",
    "GIT_CONFIG_VALUE_0": "",
}


@pytest.fixture
def gemini(project):
    """A run covers `src/auth`. There is new work there, and a stray edit outside it."""
    project.init("--host", "gemini")
    project.start("Login", "src/auth/**")
    project.write("src/auth/login.py", "")
    project.commit()
    project.git_hook("pre-commit", "exec gzhooks-hook pre-commit")
    project.write("src/auth/login.py", "work\n")
    project.write("src/app.py", "stray\n")
    return GeminiSender(project)


@pytest.mark.parametrize(
    ("staged", "command", "refused"),
    [
        ("src/app.py", "git commit -m x", True),
        ("src/auth", "git commit -m x", False),
        ("", "git commit -am x", True),
        ("", "git add -A && git commit -m x", True),
        ("", "git add src/auth; git commit -m x", False),
        ("", "(cd src && git add .) && git -C tests commit -m x", True),
        ("", "git add $(echo src) && git commit -m x", True),
        ("", "git commit -m x src/app.py", True),
        ("src/app.py", "cd src; git commit -m x -- auth", False),
        ("src/app.py", "git commit -m x --include src/auth", True),
        ("", "git add src/auth && git commit -m x && git add -A", False),
        ("", ": > .gzkit/x; git commit --dry-run -a", False),
    ],
)
def test_the_gate_refuses_just_what_the_hook_would(
    gemini, project, staged, command, refused
):
    if staged:
        project.git("add", staged)
    before = project.git("status", "--short")

    decision, reason = gemini.ask(gemini.shell(command))

    assert project.git("status", "--short") == before
    by_the_hook = project.run("sh", "-c", command, env=AGENT, code=None)
    assert (decision == "deny", by_the_hook.code != 0) == (refused, refused)
    assert not refused or reason.endswith(by_the_hook.err.strip())


def test_a_ledger_that_has_lost_events_cannot_be_committed(gemini, project):
    project.write(".gzkit/ledger.jsonl", "")

    decision, reason = gemini.ask(gemini.shell("git commit -m x .gzkit"))

    assert (decision, "lost" in reason) == ("deny", True)


def test_a_commit_outside_any_repository_is_not_ours(gemini, tmp_path):
    for folder in (tmp_path, tmp_path / "later"):
        command = f"cd {folder} && git init && git commit -m x"
        assert gemini.ask(gemini.shell(command)) == ("pass", "")


def test_from_its_shell_init_still_finds_gits_hooks_folder(repo):
    repo.spawn("init", env=ITS_SHELL)

    assert (repo / ".git/hooks/pre-commit").exists()
    assert not (repo / "pre-commit").exists()
