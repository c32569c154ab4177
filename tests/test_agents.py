"""An IDE sets `CLAUDECODE` in a person's terminal, and that person is no agent.

Each command is detached from pytest's terminal, so that one plays no part.
"""

import os
import subprocess

import pexpect
import pytest

from tests.audit.support import audit, configure
from tests.support import AGENT, Result, expect
from tests.terminal import at_a_terminal

IDE = {"CLAUDECODE": "1"}
OTHER_SIGNS = [
    "AI_AGENT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
]


def with_a_terminal(repo, command, env, code=0):
    screen, status = pexpect.run(
        f"sh -c '{command}'",
        cwd=repo.root,
        env=os.environ | {"TERM": "dumb"} | env,
        encoding="utf-8",
        # Under the awkward settings, git's own summary of a commit is in UTF-16.
        codec_errors="replace",
        timeout=300,
        withexitstatus=True,
    )
    return expect(Result(status, screen, ""), code).text


def without_a_terminal(repo, command, env, code=0):
    done = subprocess.run(
        ["sh", "-c", command],
        cwd=repo.root,
        env=os.environ | env,
        input="",
        capture_output=True,
        text=True,
        timeout=300,
        start_new_session=True,
    )
    return expect(Result(done.returncode, done.stdout, done.stderr), code).text


@pytest.fixture
def verified(project):
    project.gz("init")
    project.start(env=AGENT)
    project.write("src/app.py", "x = 2\n")
    project.gz("verify", env=AGENT)
    return project


def test_a_person_in_an_ides_terminal_attests_as_a_human(verified):
    earlier = len(verified.events())
    at_a_terminal(verified, "done", keys=["y"], env=IDE)

    actors = [event["actor"] for event in verified.events()[earlier:]]
    assert {actor.get("agent") for actor in actors} == {None}
    assert audit(verified, "HEAD^..", "--require-complete") == ([], [])


@pytest.mark.parametrize("sign", OTHER_SIGNS)
def test_a_terminal_does_not_outweigh_another_sign_of_an_agent(verified, sign):
    screen = at_a_terminal(verified, "done", env=IDE | {sign: "1"}, code=1).out
    assert "Only a human" in screen


def test_a_person_in_an_ides_terminal_may_pipe_the_answer(verified):
    with_a_terminal(verified, "echo y | gz done", IDE)
    assert audit(verified, "HEAD^..", "--require-complete") == ([], [])


def test_with_no_terminal_the_variable_alone_means_an_agent(verified):
    said = without_a_terminal(verified, "echo y | gz done", IDE, code=1)
    assert "running under claude-code" in said


@pytest.fixture(params=["our own git hooks", "pre-commit", "lefthook"])
def hooked(request, repo, tmp_path):
    """A project with a remote, whose hooks git reaches in each of these ways."""
    if request.param == "pre-commit":
        repo.write(".pre-commit-config.yaml", "repos: []\n")
        repo.run("pre-commit", "install")
    if request.param == "lefthook":
        stages = ("pre-commit", "prepare-commit-msg", "pre-push")
        jobs = [f"{stage}:\n  jobs:\n    - run: exit 0\n" for stage in stages]
        repo.write("lefthook.yml", "".join(jobs))
        repo.run("lefthook", "install")
    assert f"Through {request.param}: pre-commit" in repo.gz("init").out
    configure(repo, waive_humans="true")
    repo.git("clone", "-q", "--bare", ".", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    repo.git("fetch", "-q", "origin")
    return repo


@pytest.mark.quick_cases("our own git hooks")
def test_only_the_persons_commit_gets_a_waiver(hooked):
    hooked.write("src/app.py", "x = 2\n")
    commit = "git commit -am Work"

    assert "gz start" in without_a_terminal(hooked, commit, IDE, code=1)
    assert "gz start" in with_a_terminal(hooked, commit, AGENT, code=1)
    # No stream is a terminal here, so only the controlling terminal can tell.
    with_a_terminal(hooked, f"{commit} </dev/null >/dev/null 2>&1", IDE)
    assert audit(hooked, "HEAD^..", "--require-complete") == ([], ["waiver"])


@pytest.mark.quick_cases("our own git hooks")
def test_only_the_person_may_write_a_waiver(hooked):
    hooked.write("README.md", "# Changed\n")
    commit = 'git commit -am Work -m "OBPI-Waiver: urgent"'

    assert "Only a human" in without_a_terminal(hooked, commit, IDE, code=1)
    assert "Only a human" in with_a_terminal(hooked, commit, AGENT, code=1)
    with_a_terminal(hooked, commit, IDE)
    assert hooked.subjects("HEAD^..") == ["Work"]


@pytest.mark.quick_cases("our own git hooks")
def test_only_the_person_may_push_work_in_progress_to_the_trunk(hooked):
    hooked.start()
    hooked.write("src/app.py", "x = 2\n")
    hooked.commit()
    push = "git push origin main"

    assert "to a trunk" in without_a_terminal(hooked, push, IDE, code=1)
    assert "to a trunk" in with_a_terminal(hooked, push, AGENT, code=1)
    assert "warning: This takes work" in with_a_terminal(hooked, push, IDE)


@pytest.mark.parametrize(
    ("name", "environment", "session"),
    [
        ("codex", {"CODEX_THREAD_ID": "t", "CODEX_SESSION_ID": "s"}, "s"),
        ("copilot", {"COPILOT_CLI": "1", "COPILOT_AGENT_SESSION_ID": "s"}, "s"),
        ("cursor", {"CURSOR_AGENT": "1"}, None),
        ("gemini", {"GEMINI_CLI": "1"}, None),
        ("opencode", {"OPENCODE": "1", "AGENT": "1"}, None),
    ],
)
@pytest.mark.quick_cases("codex-environment0-s", "gemini-environment3-None")
def test_every_other_agent_is_named_and_can_neither_attest_nor_waive(
    project, name, environment, session
):
    obpi = project.start("Login", "src/auth/**", env=environment)
    project.write("src/auth/login.py", "")
    project.gz("verify", env=environment)

    actor = project.events()[0]["actor"]
    assert (actor["agent"], actor.get("session")) == (name, session)
    assert f"running under {name}" in with_a_terminal(
        project, "gz done", environment, 1
    )
    assert name in project.attest(obpi, env=environment, code=1).err
    project.git_hook("prepare-commit-msg", 'exec gzhooks-hook prepare-commit-msg "$@"')
    waive = ("commit", "--allow-empty", "-m", "x", "--trailer", "OBPI-Waiver: why")
    assert "human" in project.run("git", *waive, env=environment, code=1).err
    project.git(*waive)


@pytest.mark.parametrize(
    ("variable", "value", "agent"),
    [
        ("CLAUDE_CODE_REMOTE", "true", "claude-code"),
        ("COPILOT_AGENT_PROMPT", "Add a login", "copilot"),
        ("COPILOT_AGENT_ACTION", "fix", "copilot"),
    ],
)
def test_a_cloud_agent_is_one_even_with_a_terminal(verified, variable, value, agent):
    said = with_a_terminal(verified, "echo y | gzhooks done", {variable: value}, code=1)
    assert f"this is running under {agent}" in said
    assert "push it, and stop" in verified.gz("verify", env={variable: value}).out


def test_a_cloud_variable_that_says_no_marks_nobody(verified):
    verified.gz("done", stdin="y\n", env={"CLAUDE_CODE_REMOTE": "false"})
    assert audit(verified, "HEAD^..", "--require-complete") == ([], [])
