"""The plugin that `gz init` adds, the ways back, and what the doctor makes of it."""

import json
import re
import shutil

import pytest

from tests.support import Repo, judge_command

SETTINGS = ".claude/settings.local.json"
MANIFEST = ".claude/gzhooks/.claude-plugin/marketplace.json"
COPILOTS_FILE = ".github/hooks/gzhooks-local/hooks.json"


@pytest.fixture
def project(repo):
    return repo.init()


def init(project, *flags, **options):
    return project.gz("init", "--no-git-hooks", *flags, **options)


def settings_of(project):
    return json.loads((project / SETTINGS).read_text())


def edit_settings(project, change):
    settings = settings_of(project)
    change(settings)
    project.write(SETTINGS, json.dumps(settings))


def gate_entry(settings):
    return settings["hooks"]["PreToolUse"][0]["hooks"][0]


def findings(project, status):
    checks = project.gz("doctor", "--json", code=None).json["findings"]
    return [
        each for each in checks if (each["check"], each["status"]) == ("hooks", status)
    ]


def test_it_is_the_default_and_writes_nothing_that_git_sees(project):
    again = init(project, "--json").json

    assert (again["resident"], again["changed"]) == (True, [])
    assert "mcp_tool" in (project / MANIFEST).read_text()
    assert "mcp_tool" not in (project / SETTINGS).read_text()
    assert "onFailure" not in (project / MANIFEST).read_text()
    assert "onFailure" not in gate_entry(settings_of(project))
    assert project.git("ls-files", ".claude", ".github") == ""
    assert project.git("status", "--porcelain", "-uall") == ""


def test_a_teammate_who_joins_gets_it(project, tmp_path):
    clone = project.clone(tmp_path / "clone")

    told = init(clone).out

    assert "no tracked file was changed" in told
    assert "Restart" not in told
    assert (clone / MANIFEST).exists()
    assert clone.git("status", "--porcelain", "-uall") == ""


def test_a_first_set_up_does_not_ask_for_the_plugin_to_be_committed(repo):
    assert ".claude" not in init(repo).out.partition("git add")[2]


@pytest.mark.parametrize("flags", [(), ("--strict",)])
def test_no_resident_lasts_until_resident_brings_back_what_was_there(project, flags):
    init(project, *flags)
    edit_settings(project, lambda each: each["enabledPlugins"].update({"a@b": True}))
    edit_settings(project, lambda each: gate_entry(each).update(timeout=9))
    before = settings_of(project)

    assert "Restart Claude Code" in init(project, "--no-resident").out
    again = init(project, "--json").json
    assert (again["resident"], again["changed"]) == (False, [])
    assert not (project / ".claude/gzhooks").exists()
    assert gate_entry(settings_of(project))["command"].startswith("test -f")
    assert findings(project, "warning") == []

    init(project, "--resident")
    assert settings_of(project) == before


def as_in_0_2_0(project, *, resident, strict):
    """Make the settings what that release's `gz init` wrote."""
    switches = {k: v for k, v in settings_of(project).items() if k != "hooks"}
    init(project, "--no-resident", *(["--strict"] if strict else []))
    settings = {"hooks": settings_of(project)["hooks"]}
    if resident:
        settings |= switches
        project.write(COPILOTS_FILE, '{"version": 1}')
        project.write(".github/hooks/gzhooks-local/.gitignore", "*\n")
        call = {"type": "mcp_tool", "server": "plugin:gzhooks:gate", "tool": "watch"}
        for event in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
            settings["hooks"][event][-1]["hooks"] = [
                call | {"input": {"cwd": "${cwd}"}}
            ]
        gate_entry(settings)["onFailure"] = "block"
        if strict:
            gate_entry(settings)["input"]["strict"] = True
    project.write(SETTINGS, json.dumps(settings, indent=2))


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("resident", [False, True])
@pytest.mark.quick_cases("False-False", "True-True")
def test_init_moves_an_older_set_up_over(project, resident, strict):
    expected = settings_of(project)
    if strict:
        gate_entry(expected)["onFailure"] = "block"
    as_in_0_2_0(project, resident=resident, strict=strict)
    assert {each["fix"] for each in findings(project, "warning")} == {"gz init"}

    told = init(project).out

    assert "Restart Claude Code" in told
    assert "git add" not in told
    assert settings_of(project) == expected
    assert (project / MANIFEST).exists()
    assert not (project / ".github").exists()


@pytest.mark.parametrize("remembers_originals", [True, False])
def test_uninstall_leaves_nothing_of_it(repo, remembers_originals):
    repo.write(SETTINGS, '{"enabledPlugins": {"a@b": true}}')
    init(repo)
    if not remembers_originals:
        edit_settings(repo, lambda each: None)

    told = repo.gz("uninstall").out

    assert settings_of(repo) == {"enabledPlugins": {"a@b": True}}
    assert not (repo / ".claude/gzhooks").exists()
    assert "marketplace" not in told.partition("Commit")[2]


def test_it_does_not_go_with_shared_hooks(project):
    error = project.refusal("init", "--shared", "--resident")
    assert error["code"] == "RESIDENT_BUT_SHARED"

    init(project, "--shared")

    assert settings_of(project) == {}
    assert not (project / ".claude/gzhooks").exists()
    assert project.refusal("init", "--resident")["code"] == "RESIDENT_BUT_SHARED"


@pytest.mark.quick_cases()
def test_doctor_notices_shared_hooks_that_arrive_later(project):
    mine = (project / SETTINGS).read_bytes()
    plugin = shutil.copytree(
        project / ".claude/gzhooks", project.root.with_name("kept")
    )
    init(project, "--shared")
    project.write(SETTINGS, mine)
    shutil.copytree(plugin, project / ".claude/gzhooks")

    (warning,) = findings(project, "warning")

    assert "starts it too" in warning["message"]
    assert "Restart Claude Code" in init(project).out
    assert findings(project, "warning") == []


def test_nor_does_it_go_in_local_settings_that_git_tracks(project):
    project.git("add", "-f", SETTINGS)

    assert "git tracks" in project.refusal("init", "--resident")["message"]


def test_a_linked_worktree_has_it_until_the_main_checkout_turns_it_off(
    project, tmp_path
):
    side = project.worktree(tmp_path / "side")
    assert init(side, "--json").json["resident"]

    refused = init(side, "--no-resident", code=1).err
    side.run("sh", "-c", refused.splitlines()[-1] + " --no-git-hooks")
    init(side, "--no-resident")

    assert "resident" not in side.gz("doctor").out


@pytest.mark.parametrize(
    "command",
    [f"echo > {MANIFEST}", "rm -rf .claude/gzhooks", "mv .claude/gzhooks elsewhere"],
)
def test_the_manifest_is_a_control_file(project, command):

    assert judge_command(command, str(project.root)).action == "ask"


@pytest.mark.parametrize("in_worktree", [False, True])
def test_doctor_starts_the_server_calls_it_and_times_it(project, tmp_path, in_worktree):
    place = project.worktree(tmp_path / "side") if in_worktree else project

    found = place.gz("doctor", "--json").json["findings"]

    hooks = [each for each in found if each["check"] == "hooks"]
    assert re.fullmatch(
        r"The resident gate answers in [\d.]+ ms.", hooks[-1]["message"]
    )
    assert {each["status"] for each in hooks} == {"ok"}


def edit(name, old, new):
    def harm(project):
        project.write(name, (project / name).read_text().replace(old, new))

    return harm


@pytest.mark.parametrize(
    ("harm", "status", "message"),
    [
        (edit(MANIFEST, "resident.py", "gone.py"), "warning", "does not answer"),
        (edit(MANIFEST, "{", ""), "warning", "missing or damaged"),
        (edit(MANIFEST, "${cwd}", ""), "fault", "does not call the server as it"),
        (edit(SETTINGS, "enabledPlugins", "other"), "warning", "not resident yet"),
        (edit(SETTINGS, "$PPID", "1"), "warning", "does not ask the resident server"),
    ],
)
@pytest.mark.quick_cases("harm-warning-does not answer")
def test_doctor_finds_what_keeps_the_server_from_judging_and_init_mends_it(
    project, harm, status, message
):
    harm(project)

    (found,) = findings(project, status)

    assert message in found["message"]
    assert found["fix"] == "gz init"
    init(project)
    assert findings(project, status) == []


def test_a_project_that_was_moved_is_still_gated_and_is_mended_by_init(
    project, tmp_path
):
    moved = Repo(project.root.rename(tmp_path / "moved"))
    assert "waits for Python" in moved.gz("doctor").out

    init(moved)

    assert findings(moved, "warning") == []
    assert len(settings_of(moved)["enabledPlugins"]) == 1
