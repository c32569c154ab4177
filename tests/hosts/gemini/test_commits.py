"""Gemini's shell runs no git hook, so the gate foresees what the hook would say."""

import pytest

from tests.audit.support import configure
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
        ("", "touch a.md && git add src/app.py a.md && git commit -m x", True),
        ("src", "git commit -m x :/src/app.py", True),
        ("src/app.py", "git commit --amend --only -m x", False),
        ("", "set -e; git switch -c pr; git status; git commit -m x src/auth", False),
        ("", ": > .gzkit/x; git commit --dry-run -a", False),
    ],
)
@pytest.mark.quick_cases(
    "src/app.py-git commit -m x-True",
    "src/auth-git commit -m x-False",
    "-git add -A && git commit -m x-True",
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


@pytest.mark.parametrize(
    ("step", "named"),
    [
        ("python generate.py", "python"),
        ("sh generate.sh", "generate.sh"),
        ("uv run ruff format", "ruff"),
        ("git ls-files -m | xargs git add", "xargs"),
        ("git rm --cached src/app.py", "git rm"),
        ("git restore --staged src/app.py", "git restore"),
        ("gz allow src/app.py", "gz"),
    ],
)
@pytest.mark.quick_cases(
    "python generate.py-python", "git rm --cached src/app.py-git rm"
)
def test_a_step_that_could_change_the_commit_must_be_run_first(gemini, step, named):
    decision, reason = gemini.ask(gemini.shell(f"{step} && git commit -m x"))

    assert (decision, f"when `{named}` comes before it" in reason) == ("deny", True)
    assert gemini.ask(gemini.shell(f"git commit -m x; {step}"))[0] == "advise"


def test_concluding_a_merge_is_a_commit(gemini, project):
    project.git("add", "-A")

    assert gemini.ask(gemini.shell("git merge --continue"))[0] == "deny"


def test_a_waiver_in_a_message_file_is_seen(gemini, project):
    project.write("message", "Work\n\nOBPI-Waiver: in a hurry\n")

    reason = gemini.ask(gemini.shell("git commit -F message src/auth"))[1]

    assert reason.startswith("Only a human may waive")


def test_an_exempt_name_frees_no_agent(project):
    configure(project.init("--host", "gemini"), exempt_authors='["Dev One"]')
    project.write("src/app.py", "x = 2\n")
    gemini = GeminiSender(project)

    assert gemini.ask(gemini.shell("git commit -am x"))[0] == "deny"


@pytest.fixture
def with_remote(gemini, project, tmp_path):
    """The branch `work` has work in progress, and `main` is as the remote has it."""
    project.git("restore", "src")
    project.git("init", "-q", "--bare", tmp_path / "remote")
    project.git("remote", "add", "origin", tmp_path / "remote")
    project.git("switch", "-qc", "work")
    project.git("branch", "-f", "main", "HEAD^")
    project.git("push", "-qu", "origin", "main")
    project.git_hook("pre-push", 'exec gzhooks-hook pre-push "$@"')
    return gemini


@pytest.mark.parametrize(
    ("command", "refused"),
    [
        ("git push -u origin work", False),
        ("git status && git push origin HEAD:other", False),
        ("git push origin HEAD:main", True),
        ("git push origin work +work:refs/heads/main", True),
        ("git push --force origin main^:main", True),
        ("git push origin --delete main", True),
        ("git push -f ../remote main^:main", True),
        ("git push -f --no-tags ../remote work", False),
    ],
)
@pytest.mark.quick_cases(
    "git push -u origin work-False",
    "git push origin HEAD:main-True",
    "git push -f ../remote main^:main-True",
)
def test_the_gate_refuses_just_the_pushes_that_the_hook_would(
    with_remote, project, command, refused
):
    decision, _ = with_remote.ask(with_remote.shell(command))

    by_the_hook = project.run("sh", "-c", command, env=AGENT, code=None)
    assert (decision == "deny", by_the_hook.code != 0) == (refused, refused)


def test_a_plain_push_goes_where_git_would_send_it(with_remote, project):
    assert with_remote.ask(with_remote.shell("git push"))[0] == "advise"
    project.git("branch", "-u", "origin/main")
    project.git("config", "push.default", "upstream")
    assert with_remote.ask(with_remote.shell("git push"))[0] == "deny"


@pytest.mark.parametrize(
    "command",
    [
        "git push --all",
        'git push origin "$X"',
        "git merge work && git push origin main",
    ],
)
def test_a_push_that_cannot_be_foreseen_must_be_spelled_out(with_remote, command):
    decision, reason = with_remote.ask(with_remote.shell(command))

    assert (decision, "That cannot be done" in reason) == ("deny", True)


def test_a_refused_commit_leaves_no_content_in_git(gemini, project):
    project.write("secret", "never staged\n")

    assert gemini.ask(gemini.shell("git add -A && git commit -m x"))[0] == "deny"

    blob = project.git("hash-object", "secret")
    assert project.run("git", "cat-file", "-e", blob, code=None).code


def test_a_ledger_that_has_lost_events_cannot_be_committed(gemini, project):
    project.write(".gzkit/ledger.jsonl", "")

    decision, reason = gemini.ask(gemini.shell("git commit -m x .gzkit"))

    assert (decision, "lost" in reason) == ("deny", True)


def test_a_commit_outside_any_repository_is_not_ours(gemini, tmp_path):
    for folder in (tmp_path, tmp_path / "later"):
        command = f"cd {folder} && git init && git commit -m x"
        assert gemini.ask(gemini.shell(command)) == ("pass", "")


def test_from_its_shell_init_and_doctor_still_find_gits_hooks(repo):
    repo.spawn("init", env=ITS_SHELL)

    assert (repo / ".git/hooks/pre-commit").exists()
    assert not (repo / "pre-commit").exists()
    assert "A trial commit was checked" in repo.spawn("doctor", env=ITS_SHELL).out
