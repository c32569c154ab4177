"""An agent's sandbox may make git's folder read-only, and spare copies live there."""

import pytest

from tests.support import AGENT, stages

READ_ONLY = "mount --bind .git .git && mount -o remount,bind,ro .git"


@pytest.fixture
def sandboxed(project):
    def run(command, **options):
        return project.run("unshare", "-rm", "sh", "-ec", command, **options)

    try:
        run(READ_ONLY)
    except (AssertionError, FileNotFoundError):
        pytest.skip("cannot make a mount namespace")
    return lambda command, **options: run(f"{READ_ONLY}; {command}", **options).err


def test_a_conversation_gets_one_note_and_its_events_are_recorded(project, sandboxed):
    project.write("src/app.py", "x = 2\n")

    said = sandboxed("gz start Work --allow src; gz verify; gz reopen", env=AGENT)

    assert said.count("spare copy") == 1
    assert f"write in {project / '.git/gzhooks'}" in said
    assert list(stages(project).values()) == ["implement"]


def test_without_a_conversation_each_command_says_it_once(project, sandboxed):
    project.write("src/app.py", "x = 2\n")

    assert sandboxed("gz start Work --allow src; gz verify").count("spare copy") == 2
