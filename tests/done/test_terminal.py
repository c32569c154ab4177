"""The user's hooks and signing program get the terminal, as under `git commit`."""

import os

import pexpect
import pytest

from tests.signing.support import KeyHolder, trust

TICKET = 'printf "Ticket? "; read ticket </dev/tty; echo "Refs: $ticket" >>"$1"'
COMMANDS = ["echo y | gz done", "echo y | gz done 2>&1 | cat"]


@pytest.fixture
def worked(project):
    project.start()
    project.write("src/app.py", "x = 2\n")
    return project


def converse(repo, command, answers, env=None):
    """Run a command line at a terminal, and answer each question once it is shown."""
    child = pexpect.spawn(
        "sh", ["-c", command], cwd=repo.root, env=os.environ | (env or {}), timeout=30
    )
    for question, reply in answers:
        child.expect_exact(question)
        child.sendline(reply)
    child.expect(pexpect.EOF)
    child.close()
    assert b"is completed" in child.before, child.before


@pytest.mark.parametrize("command", COMMANDS)
def test_a_hooks_question_is_shown(worked, command):
    worked.git_hook("prepare-commit-msg", TICKET)
    converse(worked, command, [("Ticket? ", "PROJ-7")])
    assert "Refs: PROJ-7" in worked.git("log", "-1", "--format=%B")


def test_a_hook_writes_to_the_terminal_itself(worked):
    worked.git_hook("pre-commit", "test -t 1 && test -t 2")
    converse(worked, COMMANDS[0], [])


@pytest.mark.usefixtures("keys")
@pytest.mark.parametrize("signs", ["the commit", "the attestation"])
def test_a_keys_passphrase_is_asked_for_although_there_is_a_display(
    worked, tmp_path, signs
):
    locked = KeyHolder.create(tmp_path, "one", passphrase="a passphrase")
    if signs == "the attestation":
        trust(worked, locked)
    else:
        worked.git("config", "commit.gpgsign", "true")
    worked.git("config", "gpg.format", "ssh")
    worked.git("config", "user.signingkey", locked.private)

    asked = [("Enter passphrase", "a passphrase")]
    converse(worked, COMMANDS[0], asked, env={"DISPLAY": ":99"})

    assert "SSH SIGNATURE" in worked.git("show", "--format=raw", "HEAD")


def test_a_yes_that_is_typed_while_the_checks_run_approves_nothing(project, tmp_path):
    typed = tmp_path / "typed"
    project.start(verify=[f"until test -e {typed}; do sleep 0.05; done"])
    project.write("src/app.py", "x = 2\n")
    head = project.git("rev-parse", "HEAD")
    child = pexpect.spawn("gz done", cwd=project.root, timeout=300)

    child.expect("until test")
    child.sendline("y")
    child.expect_exact("y\r\n")
    typed.touch()
    child.expect(r"/N\] ")
    child.sendline("n")
    child.expect(pexpect.EOF)

    assert project.git("rev-parse", "HEAD") == head
