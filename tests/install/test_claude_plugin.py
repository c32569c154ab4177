"""`gz init --resident`, the ways back, and what the doctor makes of it."""

import json
import re
import shutil

import pytest

from tests.support import Repo, judge_command

SETTINGS = ".claude/settings.local.json"
MANIFEST = ".claude/gzhooks/.claude-plugin/marketplace.json"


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


def test_it_writes_nothing_that_git_sees_and_stays_on_through_another_init(project):
    assert "Restart Claude Code" in init(project, "--resident").out
    again = init(project, "--json").json

    assert (again["resident"], again["changed"]) == (True, [])
    assert gate_entry(settings_of(project))["onFailure"] == "block"
    assert project.git("status", "--porcelain", "-uall") == ""


def test_a_teammate_who_joins_can_choose_it(project, tmp_path):
    clone = project.clone(tmp_path / "clone")

    assert "no tracked file was changed" in init(clone, "--resident").out
    assert (clone / MANIFEST).exists()
    assert clone.git("status", "--porcelain", "-uall") == ""


def test_a_first_set_up_does_not_ask_for_the_plugin_to_be_committed(repo):
    assert ".claude" not in init(repo, "--resident").out.partition("git add")[2]


@pytest.mark.parametrize("flags", [(), ("--strict",)])
def test_no_resident_goes_back_to_what_was_there(project, flags):
    init(project, *flags)
    edit_settings(project, lambda each: each.update(enabledPlugins={"a@b": True}))
    edit_settings(project, lambda each: gate_entry(each).update(timeout=9))
    before = settings_of(project)

    init(project, "--resident")
    init(project)
    init(project, "--no-resident")

    assert settings_of(project) == before
    assert not (project / ".claude/gzhooks").exists()


@pytest.mark.parametrize("remembers_originals", [True, False])
def test_uninstall_leaves_nothing_of_it(repo, remembers_originals):
    repo.write(SETTINGS, '{"enabledPlugins": {"a@b": true}}')
    init(repo, "--resident")
    if not remembers_originals:
        edit_settings(repo, lambda each: None)

    told = repo.gz("uninstall").out

    assert settings_of(repo) == {"enabledPlugins": {"a@b": True}}
    assert not (repo / ".claude/gzhooks").exists()
    assert "marketplace" not in told.partition("Commit")[2]


def test_it_does_not_go_with_shared_hooks(project):
    error = project.refusal("init", "--shared", "--resident")
    assert error["code"] == "RESIDENT_BUT_SHARED"

    init(project, "--resident")
    init(project, "--shared")

    assert settings_of(project) == {}
    assert not (project / ".claude/gzhooks").exists()
    assert project.refusal("init", "--resident")["code"] == "RESIDENT_BUT_SHARED"


def test_doctor_notices_shared_hooks_that_arrive_later(project):
    init(project, "--resident")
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
    init(project, "--resident")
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
    init(project, "--resident")

    assert judge_command(command, str(project.root)).action == "ask"


@pytest.mark.parametrize("in_worktree", [False, True])
def test_doctor_starts_the_server_calls_it_and_times_it(project, tmp_path, in_worktree):
    init(project, "--resident")
    place = project.worktree(tmp_path / "side") if in_worktree else project

    said = "\n".join(each["message"] for each in findings(place, "ok"))

    assert re.search(r"The resident gate answers in \d+\.\d\d ms", said)
    assert "The resident watch on PostToolUseFailure answers" in said
    assert findings(place, "fault") == []


def break_program(project):
    text = (project / MANIFEST).read_text()
    project.write(MANIFEST, text.replace("pipeline-resident.py", "gone.py"))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (break_program, "does not work"),
        (lambda project: shutil.rmtree(project / ".claude/gzhooks"), "has no server"),
        (
            lambda project: edit_settings(
                project, lambda each: each.pop("enabledPlugins")
            ),
            "enabledPlugins",
        ),
        (
            lambda project: edit_settings(
                project, lambda each: gate_entry(each).pop("onFailure")
            ),
            "calls pass while its server is absent",
        ),
        (
            lambda project: edit_settings(
                project, lambda each: gate_entry(each).pop("input")
            ),
            "does not call its server as it should",
        ),
    ],
)
def test_doctor_finds_what_keeps_the_server_from_judging_and_init_mends_it(
    project, harm, message
):
    init(project, "--resident")
    harm(project)

    fault = findings(project, "fault")[0]

    assert message in fault["message"]
    assert "gz init" in fault["fix"]
    init(project)
    assert findings(project, "fault") == []


def test_a_project_that_was_moved_is_mended_by_init(project, tmp_path):
    init(project, "--resident")
    moved = Repo(project.root.rename(tmp_path / "moved"))
    assert findings(moved, "fault")

    init(moved)

    assert findings(moved, "fault") == []
    assert len(settings_of(moved)["enabledPlugins"]) == 1
