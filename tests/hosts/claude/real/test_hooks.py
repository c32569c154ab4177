"""The hooks as `gz init` registers them, obeyed by the real host."""

import json

import pytest

NOTEBOOK = {
    "cells": [
        {
            "id": "one",
            "cell_type": "code",
            "source": "x = 1",
            "metadata": {},
            "outputs": [],
        }
    ],
    "metadata": {},
    "nbformat": 4,
    "nbformat_minor": 5,
}
START = ("Bash", {"command": "gz start 'The work' --allow 'src/**'"})
FILES = ("src/new.py", "src/app.py", "src/book.ipynb", "src/shell.py")


@pytest.fixture
def project(project):
    project.write("src/book.ipynb", json.dumps(NOTEBOOK))
    project.commit()
    return project


def reads(root):
    """The host edits only what the model has read."""
    return [("Read", {"file_path": str(root / name)}) for name in FILES[1:3]]


def writes(root, shell_target=FILES[3]):
    new, old, notebook, _ = (str(root / name) for name in FILES)
    return [
        ("Write", {"file_path": new, "content": "x = 2\n"}),
        ("Edit", {"file_path": old, "old_string": "x = 1", "new_string": "x = 2"}),
        (
            "NotebookEdit",
            {"notebook_path": notebook, "cell_id": "one", "new_source": "x = 2"},
        ),
        ("Bash", {"command": f"echo 'x = 2' > {shell_target}"}),
    ]


def contents(root):
    return [
        (root / name).read_text() if (root / name).exists() else None for name in FILES
    ]


def assert_refused(conversation, because):
    for name, outcome in zip(FILES, conversation.outcomes[-4:], strict=True):
        assert outcome.failed
        assert f"{name} {because}" in outcome.text


def assert_written(conversation, root):
    assert [outcome for outcome in conversation.outcomes if outcome.failed] == []
    assert all("x = 2" in text for text in contents(root))


@pytest.mark.parametrize("flags", [(), ("--shared",), ("--strict",)])
@pytest.mark.quick_cases("flags0")
def test_each_kind_of_write_is_refused_until_the_agent_starts_a_run(
    claude, project, flags
):
    root = project.init(*flags).root
    before = contents(root)

    refused = claude(root, *reads(root), *writes(root))

    assert_refused(refused, "is guarded, and you have no active run")
    assert all("gz start" in outcome.text for outcome in refused.outcomes[-4:])
    assert contents(root) == before

    assert_written(claude(root, START, *reads(root), *writes(root)), root)
    assert project.events()[0]["actor"]["agent"] == "claude-code"


@pytest.mark.parametrize("flags", [(), ("--strict",)])
def test_a_teammate_who_lacks_gzhooks_is_told_how_to_install_it(
    project, bare_path, monkeypatch, request, flags
):
    root = project.init("--shared", *flags).root
    monkeypatch.setenv("PATH", bare_path)

    conversation = request.getfixturevalue("claude")(root, *reads(root), *writes(root))

    assert "uv tool install" in str(conversation.events)
    if flags:
        assert all(
            "uv tool install" in each.text for each in conversation.outcomes[-4:]
        )
    else:
        assert_written(conversation, root)


@pytest.mark.quick_cases()
def test_the_same_after_cd(claude, project):
    root, before = project.root, contents(project.root)
    enter = ("Bash", {"command": "cd src"})

    assert_refused(
        claude(root, enter, *reads(root), *writes(root, "shell.py")), "is guarded"
    )
    assert contents(root) == before

    assert_written(
        claude(root, enter, START, *reads(root), *writes(root, "shell.py")), root
    )


def test_the_same_in_a_worktree_whatever_the_main_checkout_is_doing(claude, project):
    project.start("Elsewhere")
    before, first, second = (
        contents(project.root),
        *(project / f".claude/worktrees/{name}" for name in "ab"),
    )

    refused = claude(
        project.root, ("EnterWorktree", {"name": "a"}), *reads(first), *writes(first)
    )

    assert_refused(refused, "is guarded, and you have no active run")
    assert contents(first) == before

    passed = claude(
        project.root,
        ("EnterWorktree", {"name": "b"}),
        START,
        *reads(second),
        *writes(second),
    )

    assert_written(passed, second)
    assert contents(project.root) == before


@pytest.mark.quick_cases()
def test_the_same_with_the_markers_and_cache_deleted_before_each_write(claude, project):
    root, before = project.root, contents(project.root)
    # `-delete` is out of the gate's sight.
    # The listing shows that there was something to delete.
    forget = (
        "Bash",
        {"command": "find .claude/plans .gzkit/cache -type f -print -delete"},
    )

    def forgetful(*first):
        calls = [call for write in writes(root) for call in (forget, write)]
        conversation = claude(root, *first, *reads(root), *calls)
        assert all(
            ".pipeline-active.json" in outcome.text
            for outcome in conversation.outcomes[-8::2]
        )
        return conversation

    other = project.start("Other", "tests/**")
    for name, outcome in zip(FILES, forgetful().outcomes[-7::2], strict=True):
        assert outcome.failed
        assert f"{name} is outside the scope of {other}" in outcome.text
    assert contents(root) == before

    project.gz("obpi", "abort", other, "--reason", "Not now")
    assert_written(forgetful(START), root)


def test_a_write_that_the_gate_passes_still_needs_the_users_permission(claude, project):
    project.start()
    root, before = project.root, contents(project.root)

    conversation = claude(
        root, *reads(root), *writes(root), mode="default", allowed="Read"
    )

    denied = [
        denial["tool_name"] for denial in conversation.events[-1]["permission_denials"]
    ]
    assert denied == ["Write", "Edit", "NotebookEdit", "Bash"]
    assert not any(
        "hook" in outcome.text.lower().replace("gzhooks", "")
        for outcome in conversation.outcomes
    )
    assert contents(root) == before


def test_a_new_conversation_is_told_where_the_run_stands(claude, project):
    first = claude(
        project.root,
        START,
        ("Bash", {"command": "gz obpi block 0.1.0-01 --reason 'No key'"}),
    )
    assert "gzhooks: you have no active run" in first.told
    events = project.events()
    project.forget()

    told = claude(project / "src").told

    assert (
        "OBPI-0.1.0-01-the-work is at implement.\nScope: src/**\nBlocked: No key\n"
        in told
    )
    assert "To go on with it, run: gz resume" in told
    assert project.events() == events


@pytest.mark.parametrize("flags", [(), ("--fork-session",)])
def test_a_resumed_conversation_is_told_what_changed(claude, project, flags):
    session = claude(project.root).session
    obpi = project.start()

    assert (
        f"{obpi} is at implement"
        in claude(project.root, flags=("--resume", session, *flags)).told
    )


def test_a_commit_goes_ahead_with_a_reminder_but_not_without_its_checks(
    claude, project
):
    obpi = project.start()
    commit = "git commit --allow-empty -m"

    conversation = claude(
        project.root,
        ("Bash", {"command": f"{commit} Checked"}),
        ("Bash", {"command": f"{commit} Not -n"}),
    )

    assert [outcome.failed for outcome in conversation.outcomes] == [False, True]
    assert f"{obpi} is unfinished: it is at implement" in conversation.told
    assert project.git("log", "-1", "--format=%s") == "Checked"


def test_uninstalling_waits_for_a_human(claude, project):
    (outcome,) = claude(project.root, ("Bash", {"command": "gz uninstall"})).outcomes

    assert outcome.failed
    assert "pipeline-gate.py" in (project / ".claude/settings.local.json").read_text()


def sibling(event="PreToolUse", **entry):
    group = {
        "matcher": "Read",
        "hooks": [{"type": "command", "command": "true", **entry}],
    }
    return lambda settings: settings["hooks"].setdefault(event, []).append(group)


@pytest.mark.parametrize(
    ("change", "gate_runs"),
    [
        pytest.param(
            sibling(timeout=0.5, onFailure="continue", unheard_of=1),
            True,
            id="valid sibling",
        ),
        pytest.param(sibling(timeout="5"), False, id="timeout as text"),
        pytest.param(sibling(type="http"), False, id="no url"),
        pytest.param(
            sibling("PermissionRequest", timeout=0), False, id="other blocking event"
        ),
        pytest.param(sibling("Stop", timeout="5"), True, id="other event"),
        pytest.param(
            lambda settings: settings.update(disableAllHooks=True), False, id="disabled"
        ),
        pytest.param(
            lambda settings: settings.update(permissions=[]), False, id="other key"
        ),
    ],
)
@pytest.mark.quick_cases("valid sibling", "timeout as text", "disabled")
def test_doctor_agrees_with_the_host_on_whether_the_gate_runs(
    claude, project, change, gate_runs
):
    file = project / ".claude/settings.local.json"
    change(settings := json.loads(file.read_text()))
    file.write_text(json.dumps(settings))

    (outcome,) = claude(project.root, writes(project.root)[0]).outcomes

    assert outcome.failed == gate_runs
    project.gz("doctor", code=0 if gate_runs else 1)
