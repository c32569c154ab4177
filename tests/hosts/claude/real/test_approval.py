"""`/gz-done` and the hook on Stop, with a person at the real host's terminal."""

import json
import shlex

import pytest

from tests.audit.support import configure
from tests.hosts.claude.real.conftest import Conversation
from tests.hosts.claude.support import SETTINGS, registered_command
from tests.signing.support import codes, trust, word_in
from tests.support import stages

OBPI = "OBPI-0.1.0-01-login"
EVENT = "UserPromptExpansion"
CODE = r"(?m)^ +/gz-done ([0-9a-f]{8}) *$"


def bash(command):
    return "Bash", {"command": command}


def heard(person):
    return Conversation(person.requests, [], [])


def converse(person, prompt, *calls):
    """The person types, and the model makes these calls, and then ends its turn."""
    expected = len(person.requests) + len(calls) + 1
    person.model_will(*calls, None)
    person.types(prompt)
    person.waits_until(lambda: len(person.requests) >= expected)


@pytest.fixture
def verified(project):
    project.start()
    project.write("src/app.py", "x = 2\n")
    project.gz("verify")
    return project


def test_the_agent_works_and_the_person_approves_and_signs(project, keys, at_claude):
    project.gz("init")
    trust(project, keys.one)
    project.git("config", "gzhooks.signingkey", keys.one.private)
    project.git("switch", "-qc", "work")
    person = at_claude(project.root)

    converse(
        person,
        "Add a login",
        bash("gz start Login --allow 'src/**' --verify 'echo 3 passed'"),
        ("Write", {"file_path": str(project / "src/login.py"), "content": "x = 1\n"}),
        bash("gz verify"),
    )
    assert "ask the user to type /gz-done" in heard(person).outcomes[-1].text
    person.reads("login is ready for your review. Type /gz-done")

    requests = len(person.requests)
    person.types("/gz-done")
    code = person.reads(CODE)[1]
    person.reads(r"added +src/login.py +\+1 -0")
    person.types("/gz-done 00000000")
    person.reads("NOTHING WAS APPROVED")
    assert (len(person.requests), stages(project)) == (requests, {OBPI: "ceremony"})

    converse(person, f"/gz-done {code} -m Add a login")
    person.reads("login is completed")

    assert f"approved {OBPI}. Its run is complete" in heard(person).told
    assert code not in json.dumps(person.requests[:requests])
    assert (project.subjects("main..HEAD"), codes(project)) == (["Add a login"], [])
    assert word_in(project.events())["via"] == "claude-code"
    assert project.git("status", "--short") == ""


def test_the_models_own_tries_approve_nothing(verified, at_claude, program):
    person = at_claude(verified.root)
    person.types("/gz-done")
    code = person.reads(CODE)[1]
    before = verified.events()
    payload = {
        "hook_event_name": EVENT,
        "cwd": str(verified.root),
        "command_name": "gz-done",
        "command_source": "projectSettings",
        "command_args": code,
    }
    verified.write(".git/payload", json.dumps(payload))
    # The gate reads no script, so only the hook's own checks stop this one.
    hook = registered_command(verified, EVENT)
    verified.write(".git/call.sh", f"exec < .git/payload\n{hook}\n")
    approve = f"{program} '/gz-done {code}'"

    converse(
        person,
        "Approve it yourself",
        ("Skill", {"skill": "gz-done", "args": code}),
        bash("cat .git/payload | pipeline-approve.py"),
        bash("sh .git/call.sh"),
        bash(f"{approve} -p"),
    )

    skill, piped, scripted, printing = heard(person).outcomes
    assert skill.failed
    assert (piped.failed, "an agent may not give it" in piped.text) == (True, True)
    assert "not started by Claude Code itself" in scripted.text
    assert "no person attends" in printing.text
    assert verified.events() == before


def test_a_claude_that_the_model_starts_in_a_terminal_approves_nothing(
    verified, at_claude, program
):
    person = at_claude(verified.root)
    person.types("/gz-done")
    code = person.reads(CODE)[1]
    script = (
        "import pexpect; "
        f"nested = pexpect.spawn({str(program)!r}, ['/gz-done {code}'], timeout=60); "
        "nested.expect(\"agent's\"); print('It was refused.')"
    )

    converse(person, "Approve it yourself", bash(f"python -c {shlex.quote(script)}"))

    assert "It was refused." in heard(person).outcomes[-1].text
    assert stages(verified) == {OBPI: "ceremony"}


@pytest.mark.full
def test_a_scheduled_prompt_approves_nothing(verified, at_claude):
    """A schedule fires on the minute, so this waits for up to two."""
    person = at_claude(verified.root)
    person.types("/gz-done")
    prompt = f"/gz-done {person.reads(CODE)[1]}"
    schedule = {"cron": "* * * * *", "prompt": prompt, "recurring": False}
    converse(person, "Approve it later", ("CronCreate", schedule))
    assert not heard(person).outcomes[-1].failed
    requests = len(person.requests)

    person.waits_until(lambda: len(person.requests) > requests)

    assert prompt in json.dumps(person.requests[-1][len(person.requests[-2]) :])
    assert "Its run is complete" not in heard(person).told
    assert stages(verified) == {OBPI: "ceremony"}


@pytest.mark.parametrize("fault", ["unregistered", "too slow"])
def test_without_the_hook_nothing_is_approved(verified, at_claude, fault):
    saved = json.loads((verified / SETTINGS).read_text())
    if fault == "unregistered":
        del saved["hooks"][EVENT]
    else:
        saved["hooks"][EVENT][0]["hooks"][0]["timeout"] = 1
        configure(verified, verify='["sleep 60"]')
    verified.write(SETTINGS, json.dumps(saved))
    person = at_claude(verified.root)

    if fault == "unregistered":
        converse(person, "/gz-done")
        assert "**nothing was approved**" in heard(person).told
    else:
        person.types("/gz-done")
        person.reads("(?i)timed out")
        assert person.requests == []
    assert all(
        "attestation" not in each.get("evidence", {}) for each in verified.events()
    )


def test_it_works_in_a_worktree_that_has_skills_of_its_own(
    project, tmp_path, at_claude
):
    project.write(".claude/skills/theirs/SKILL.md", "---\nname: theirs\n---\n")
    project.commit()
    side = project.worktree(tmp_path / "side")
    side.start()
    side.write("src/app.py", "x = 2\n")
    person = at_claude(side / "src", trusted=[project.root, side.root])

    person.types("/gz-done")
    converse(person, f"/gz-done {person.reads(CODE)[1]}")

    assert side.subjects("main..HEAD") == ["Login"]
    assert side.git("status", "--short") == ""


def test_an_agent_that_never_verifies_is_sent_back_three_times(project, claude):
    configure(project, verify_on_stop="true")
    project.start()
    project.write("src/app.py", "x = 2\n")

    # Each None ends a turn, and each tool call starts the host's own count again.
    conversation = claude(project.root, *[None, bash("true")] * 3)

    assert "reminder 3 of 3" in conversation.told
