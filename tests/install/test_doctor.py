import json
import re

import pytest

from tests.support import Repo

LOCAL = ".claude/settings.local.json"


def findings(project, status, code):
    report = project.gz("doctor", "--json", code=code).json
    assert report["ok"] == (code == 0)
    assert all(
        bool(each["fix"]) == (each["status"] != "ok") for each in report["findings"]
    )
    return [each for each in report["findings"] if each["status"] == status]


def faults(project):
    return findings(project, "fault", 1)


def warnings(project):
    return {each["message"]: each["fix"] for each in findings(project, "warning", 0)}


def assert_fix_cures(project, words):
    """The first fault has these words, and its fix is a command that cures all."""
    fault = faults(project)[0]
    assert words in fault["message"]
    project.run("sh", "-c", fault["fix"].replace(" init", " init --no-git-hooks"))
    project.gz("doctor")


def edit_gate(project, group=None, **entry):
    settings = json.loads((project / LOCAL).read_text())
    (ours,) = settings["hooks"]["PreToolUse"]
    ours.update(group or {})
    ours["hooks"][0].update(entry)
    project.write(LOCAL, json.dumps(settings))


def test_a_sound_project_has_each_hook_timed_and_nothing_changed(project):
    project.start()
    project.commit()

    out = project.gz("doctor", cwd="src").out

    timed = re.findall(r"ok +hooks +(\S+) answers in \d+ ms", out)
    scripts = ("gate", "resume", "router", "approve", "stop")
    assert timed == [f"pipeline-{name}.py" for name in scripts]
    assert out.endswith("0 faults, 1 warning.\n")
    assert project.git("status", "--porcelain") == ""


def test_the_watch_is_tried_on_each_of_its_events(project):
    out = project.gz("doctor").out

    timed = re.findall(r"ok +hooks +pipeline-watch.py on (\S+) answers in \d+ ms", out)
    assert timed == ["PostToolUse", "PostToolUseFailure"]


@pytest.mark.parametrize(
    "matcher",
    ["Edit, Write, NotebookEdit, Bash, PowerShell", "Edit | Write,NotebookEdit|Bash"],
)
def test_a_matcher_may_be_a_list_with_commas_and_spaces(project, matcher):
    edit_gate(project, {"matcher": matcher})

    misses_one = any("misses PowerShell" in message for message in warnings(project))
    assert misses_one == ("PowerShell" not in matcher)


def test_missing_git_hooks_are_a_warning(project):
    ((message, fix),) = warnings(project).items()

    assert "git hooks are not installed" in message
    assert fix == "gz init"


def test_hooks_that_are_not_registered(project):
    project.gz("uninstall")

    assert [fault["check"] for fault in faults(project)] == ["hooks"] * 7 + ["git"]
    assert_fix_cures(project, "pipeline-gate.py is not registered")


@pytest.mark.parametrize(
    ("group", "entry", "words"),
    [
        ({"matcher": "Edit|Write"}, {}, "misses NotebookEdit, Bash"),
        ({"matcher": "("}, {}, "misses Write"),
        ({}, {"async": True}, "async"),
        ({}, {"if": "Edit(src/**)"}, "`if`"),
    ],
)
@pytest.mark.quick_cases()
def test_a_gate_that_the_host_would_not_wait_for(project, group, entry, words):
    edit_gate(project, group, **entry)

    assert_fix_cures(project, words)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("exec /moved/pipeline-gate.py", "exit 127"),
        ("true pipeline-gate.py", "exit 0, no output"),
        ("python /moved/pipeline-gate.py", "exit 2"),
        ("echo Welcome; pipeline-gate.py", "exit 2"),
        ("exec sleep 5; pipeline-gate.py", "no answer in 2 s"),
    ],
)
@pytest.mark.quick_cases("exec /moved/pipeline-gate.py-exit 127")
def test_a_gate_that_does_not_answer_as_it_should(project, command, words):
    edit_gate(project, command=f"{command} # gzhooks", timeout=2)

    (fault,) = faults(project)

    assert words in fault["message"]


def test_shared_hooks_need_their_programs_on_path(project, bare_path, monkeypatch):
    project.init("--shared").gz("doctor")
    monkeypatch.setenv("PATH", bare_path)

    assert ["PATH" in fault["fix"] for fault in faults(project)] == [True] * 7


def test_an_invalid_sibling_is_named_by_its_place(project):
    settings = json.loads((project / LOCAL).read_text())
    settings["hooks"]["PreToolUse"].append(
        {"hooks": [{"type": "command", "command": "a", "timeout": "5"}]}
    )
    project.write(LOCAL, json.dumps(settings))

    (fault,) = faults(project)

    assert "$.hooks.PreToolUse[1].hooks[0].timeout" in fault["message"]


def test_an_invalid_entry_in_another_file_is_a_warning(project):
    project.write(
        ".claude/settings.json", '{"hooks": {"PreToolUse": [{"matcher": "Read"}]}}'
    )

    assert "Correct .claude/settings.json." in warnings(project).values()


def test_settings_that_are_not_json(project):
    project.write(LOCAL, '{"hooks": {},}')

    assert f"Cannot read {LOCAL}" in faults(project)[0]["message"]


def test_the_users_disable_all_hooks_counts_unless_the_project_overrides_it(
    project, home
):
    Repo(home).write(".claude/settings.json", '{"disableAllHooks": true}')

    (fault,) = faults(project)
    assert str(home) in fault["fix"]

    project.write(".claude/settings.json", '{"disableAllHooks": false}')
    project.gz("doctor")


def test_a_linked_worktree_has_the_main_checkouts_hooks(project, tmp_path):
    project.git("worktree", "add", "-q", tmp_path / "linked")

    assert "pipeline-gate.py answers" in Repo(tmp_path / "linked").gz("doctor").out


@pytest.mark.parametrize(
    ("config", "words"),
    [('guarded = ["lib/**"]', "covers no file"), ("gaurded = []", "gaurded")],
)
def test_a_config_that_guards_nothing_or_cannot_be_read(project, config, words):
    project.write(".gzkit/hooks.toml", config)

    assert words in faults(project)[0]["message"]


def test_a_gate_that_is_off_is_a_warning(project):
    project.write(".gzkit/hooks.toml", 'gate = "off"')

    assert any('gate = "off"' in message for message in warnings(project))


def test_a_damaged_ledger(project):
    project.write(".gzkit/ledger.jsonl", "not json\n{}\n")

    assert_fix_cures(project, ".gzkit/ledger.jsonl:1")


def test_our_events_in_gzkits_ledger(project):
    project.start()
    project.write(".gzkit/manifest.json", "{}")
    project.init("--upgrade").gz("state", "--repair")

    assert faults(project)[0]["fix"] == "gzhooks ledger repair"
    assert_fix_cures(project, ".gzkit/ledger.jsonl is gzkit's")


def test_drift(project):
    project.start()
    project.write(".claude/plans/.pipeline-active.json", "{}")

    assert_fix_cures(project, ".pipeline-active.json (stale)")


def test_a_marker_that_the_ledger_does_not_know(project):
    project.write(
        ".claude/plans/.pipeline-active-OBPI-0.9.0-01.json",
        '{"obpi_id": "OBPI-0.9.0-01"}',
    )

    assert "--adopt" in faults(project)[0]["fix"]


@pytest.mark.parametrize(
    ("file", "words"), [(".gitignore", "does not ignore"), (".gitattributes", "union")]
)
@pytest.mark.quick_cases(".gitattributes-union")
def test_missing_git_rules(project, file, words):
    project.write(file, "")
    project.write(".gzkit/.gitattributes", "")

    assert_fix_cures(project, words)


def test_an_ignored_ledger(project):
    project.write(".git/info/exclude", "*.jsonl\n")

    assert "events are not committed" in faults(project)[0]["message"]


def test_committed_markers(project):
    project.start()
    project.git("add", "-f", ".claude/plans")

    assert_fix_cures(project, "git tracks")


@pytest.mark.quick_cases()
def test_several_authors_are_advised_to_split_the_ledger(project):
    project.git(
        "commit",
        "--allow-empty",
        "-m",
        "Update",
        "--author",
        "updates[bot] <bot@example.com>",
    )
    assert "gz init --team" not in warnings(project).values()

    project.git(
        "commit", "--allow-empty", "-m", "Work", "--author", "Dev Two <two@example.com>"
    )
    assert "gz init --team" not in warnings(project).values()

    project.git("remote", "add", "origin", project.root)
    assert "gz init --team" in warnings(project).values()

    assert "gz init --team" not in warnings(project.init("--team")).values()


def test_beside_jj_only_ci_checks(project):
    project.write(".jj/.gitignore", "/*\n")

    said = "jj runs no git hooks, so only CI checks what it commits and pushes."
    assert "gz init --ci github" in warnings(project)[said]
