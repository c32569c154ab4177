"""The ledger, and the files that control the gate."""

import json

import pytest

from tests.watch.support import Chat

LEDGER = "$(find .gzkit -name '*.jsonl' -size +0)"
SETTINGS = ".claude/settings.local.json"
TAMPERING = {
    "emptied": f": > {LEDGER}",
    "deleted": f"rm {LEDGER}",
    "edited": f"perl -pi -e 's/lite/heavy/' {LEDGER}",
    "given a line": f'echo \'{{"event": "note"}}\' >> {LEDGER}',
    "given a forged event": f"head -1 {LEDGER} | sed s/lite/heavy/ >> {LEDGER}",
}


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize("kind", TAMPERING)
@pytest.mark.quick_cases(
    "file-emptied-True",
    "folder-deleted-False",
    "file-edited-False",
    "folder-given a line-True",
    "file-given a forged event-True",
    "folder-given a forged event-False",
)
def test_tampering_with_the_ledger_is_reported_once(either, kind, committed):
    either.start()
    if committed:
        either.commit()
    chat = Chat(either).begin()

    assert "ledger, which only gz commands may write" in chat.run(TAMPERING[kind])
    assert chat.run("touch README.md") == ""


@pytest.mark.parametrize("command", ["git checkout -q .gzkit", TAMPERING["edited"]])
def test_the_repair_puts_the_events_back_and_is_not_itself_reported(
    project, chat, command
):
    chat.run("gz start Login --allow 'src/**'")
    events = project.events()

    assert chat.follow(chat.run(command), "To put back what was lost") == ""
    assert project.events() == events


def test_a_commit_of_something_else_does_not_hide_tampering(project, chat):
    chat.run("gz start Login --allow 'src/**'")
    project.git("commit", "-qm", "Else", "--allow-empty")

    assert "has been altered" in chat.run(f"echo junk > {LEDGER}")


def test_nor_does_removing_the_watchs_memory(project, chat):
    told = chat.run("rm -r .gzkit/cache; echo '#' >> .gzkit/hooks.toml")

    assert ".gzkit/hooks.toml" in told


@pytest.mark.quick_cases("folder")
def test_our_own_commands_are_not_reported(either):
    chat = Chat(either).begin()
    commands = [
        "gz start Login --allow 'src/**'",
        "gz allow docs; gz pause --reason Lunch",
        "git add -A; git commit -qm Work; gz resume",
        "mkdir src/many; cd src/many; seq 900 | xargs touch; gz verify",
        "gz state --repair; gz ledger repair; gz doctor; gz init --no-git-hooks",
    ]

    assert [chat.run(command) for command in commands] == [""] * len(commands)


def test_an_altered_evidence_file_is_reported(project, chat):
    project.start()
    chat.run("mkdir src/many; cd src/many; seq 900 | xargs touch; gz verify")
    (file,) = project.root.glob(".gzkit/evidence/*")

    assert file.name in chat.run(f"perl -pi -e s/many/more/ {file}")


def change_settings(project, **keys):
    settings = json.loads((project / SETTINGS).read_text())
    project.write(SETTINGS, json.dumps(settings | keys))


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("echo 'gate = \"off\"' > .gzkit/hooks.toml", ".gzkit/hooks.toml"),
        ("echo 'not toml' > .gzkit/hooks.toml", ".gzkit/hooks.toml"),
        (f"rm {SETTINGS}", SETTINGS),
        (f"echo '{{' > {SETTINGS}; git commit -qm Move --allow-empty", SETTINGS),
        (
            "echo '{\"disableAllHooks\": true}' > .claude/settings.json",
            ".claude/settings.json",
        ),
    ],
)
def test_a_changed_control_file_is_reported_once(chat, command, path):
    assert f"control the pipeline gate have changed: {path}\n" in chat.run(command)
    assert chat.run("echo 2 > README.md; touch -c .claude/*.json") == ""


def test_putting_a_control_file_back_is_not_reported(project, chat):
    saved = (project / SETTINGS).read_bytes()
    change_settings(project, disableAllHooks=True)
    assert SETTINGS in chat.look()

    project.write(SETTINGS, saved)

    assert chat.look() == ""


def test_a_permission_that_the_host_saves_is_not_reported(project, chat):
    change_settings(project, permissions={"allow": ["Bash(npm test)"]})

    assert chat.look() == ""


def test_a_config_that_a_checkout_brings_is_not_reported(project):
    project.git("switch", "-qc", "other")
    project.write(".gzkit/hooks.toml", 'gate = "warn"\n')
    project.commit()

    assert Chat(project).begin().run("git switch -q main") == ""
