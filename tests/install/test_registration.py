"""`gz init --host`, and what `gz doctor` and `gz uninstall` make of it."""

import json

import pytest

from gzhooks.install.json_text import without_comments
from tests.hosts.support import FILES, OPTIONAL_HOSTS, SENDERS, findings
from tests.support import Repo

each_host = pytest.mark.parametrize("name", OPTIONAL_HOSTS)
THEIRS = {
    "codex": {"PreToolUse": [{"hooks": [{"type": "command", "command": "lint"}]}]},
    "copilot": {"PreToolUse": [{"type": "command", "bash": "lint"}]},
    "gemini": {"BeforeTool": [{"hooks": [{"type": "command", "command": "lint"}]}]},
}
WITH_COMMENTS = """\
// For the whole team
{
    "url": "https://example.com/*", /* not a comment */
    "ui": {"theme": "Dracula"} // the last
}
"""


def test_without_the_flag_no_other_host_is_registered_or_diagnosed(project):
    assert not any((project / FILES[name]).exists() for name in OPTIONAL_HOSTS)
    checks = {each["check"] for each in project.gz("doctor", "--json").json["findings"]}
    assert checks.isdisjoint(OPTIONAL_HOSTS)


@each_host
def test_what_is_there_is_kept_and_given_back(project, name):
    theirs = {"version": 1, "own": ["é"], "hooks": THEIRS[name]}
    saved = json.dumps(theirs, indent="\t").replace("\n", "\r\n").encode("utf-8-sig")
    file = project.write(FILES[name], saved)

    assert FILES[name] in project.gz("init", "--no-git-hooks", "--host", name).out
    settings = json.loads(file.read_bytes())
    ((event, groups),) = THEIRS[name].items()
    assert (settings["own"], settings["hooks"][event][:1]) == (["é"], groups)
    assert file.read_bytes().startswith(b"\xef\xbb\xbf{\r\n\t")
    again = project.gz("init", "--no-git-hooks", "--host", name, "--json")
    assert again.json["changed"] == []

    project.gz("uninstall")
    assert file.read_bytes() == saved


def test_a_teammate_joins_without_a_change_and_can_remove_it_all(project, tmp_path):
    project.init(*(f"--host={name}" for name in OPTIONAL_HOSTS))
    clone = project.clone(tmp_path / "clone", who="two")

    clone.gz("init", "--no-git-hooks", "--upgrade")
    assert clone.git("status", "--short") == ""
    clone.gz("uninstall")

    assert not any((clone / each).exists() for each in (".codex", ".gemini", ".github"))


@each_host
def test_a_teammate_who_lacks_gzhooks_is_told_once_and_never_stopped(
    project, bare_path, name
):
    host = SENDERS[name](project.init("--host", name))
    without = {"env": {"PATH": bare_path}}

    assert str(project.root.parent) not in (project / FILES[name]).read_text()
    assert host.ask(host.write("src/a.py"), **without) == ("pass", "")
    assert host.send("watch", host.shell("make", host.after), **without) is None
    notice = host.send("resume", host.payload(host.start), **without)
    assert "not on PATH" in notice["systemMessage"]


@each_host
def test_a_broken_file_stops_only_whoever_asks_for_that_host(project, name):
    project.write(FILES[name], '{"hooks": [],}')

    project.gz("init", "--no-git-hooks")
    error = project.refusal("init", "--no-git-hooks", "--host", name)

    assert error["code"] == "BAD_SETTINGS"
    assert FILES[name] in error["message"]
    project.gz("uninstall")
    assert (project / FILES[name]).read_text() == '{"hooks": [],}'


@pytest.mark.parametrize(
    ("flag", "folder", "check"),
    [("--host=gemini", ".gemini", "gemini"), ("--shared", ".claude", "hooks")],
)
@pytest.mark.quick_cases("--shared-.claude-hooks")
def test_an_ignored_file_is_named_with_the_way_to_share_it(repo, flag, folder, check):
    repo.write(".gitignore", f"{folder}/\n")
    warning = f"git ignores {folder}/settings.json"

    lines = repo.gz("init", "--no-git-hooks", flag, cwd="src").out.splitlines()

    assert warning in findings(repo, check)["warning"]
    (named,) = (line for line in lines if warning in line)
    (commit,) = (line for line in lines if line.strip().startswith("git add"))
    repo.run("sh", "-ec", f"{named.partition('run: ')[2]}\n{commit}", cwd="src")
    assert repo.git("ls-files", f"{folder}/settings.json")
    assert warning not in repo.gz("doctor").out


def test_copilots_file_is_at_the_top_and_stays_while_a_project_uses_it(repo, home):
    (home / ".copilot").mkdir()
    one, two = (Repo(repo.write(f"{name}/src/a", "").parents[1]) for name in "ab")
    one.init(".")
    assert "only from the top" in findings(one, "copilot")["warning"]

    for project in (one, two):
        project.init(".", "--host", "copilot")
    one.gz("uninstall")
    assert findings(two, "copilot")["ok"].count("answers in") == 3
    two.gz("uninstall")

    assert not (repo / ".github").exists()


def test_an_unknown_host_is_a_usage_error_that_lists_the_known(project):
    assert "gemini" in project.gz("init", "--host", "other", code=2).err


def test_geminis_comments_stay_in_every_clone(project, tmp_path):
    project.write(FILES["gemini"], WITH_COMMENTS)
    clone = project.init("--host", "gemini").clone(tmp_path / "clone")

    text = (clone / FILES["gemini"]).read_text()
    assert "BeforeTool" in json.loads(without_comments(text))["hooks"]
    assert "fault" not in findings(clone, "gemini")
    clone.gz("uninstall")
    assert (clone / FILES["gemini"]).read_text() == WITH_COMMENTS


@pytest.mark.parametrize("other", ['"enabled": true', '"disabled": ["lint"] /* why */'])
def test_what_is_no_event_in_geminis_hooks_is_kept(project, tmp_path, other):
    typed = f'{{\n  "hooks": {{\n    {other}\n  }}\n}}\n'
    project.write(FILES["gemini"], typed)
    clone = project.init("--host", "gemini").clone(tmp_path / "clone")

    assert "fault" not in findings(clone, "gemini")
    clone.gz("uninstall")
    assert (clone / FILES["gemini"]).read_text() == typed


@pytest.mark.parametrize(
    ("typed", "named"),
    [
        ('{"hooks": []}', "`hooks`"),
        ('{"hooks": {"AfterTool": 1}}', "`hooks.AfterTool`"),
    ],
)
def test_a_value_of_the_wrong_kind_is_named(project, typed, named):
    project.write(FILES["gemini"], typed)

    error = project.refusal("init", "--no-git-hooks", "--host", "gemini")

    assert named in error["message"]
    assert "commas" not in json.dumps(error)


@pytest.mark.parametrize("name", FILES)
def test_the_users_lines_stay_as_typed(repo, name):
    lines = ['  "allow": ["a", "b"],\n', '  "name" : "caf\\u00e9 \\/", "n": 1.50,\n']
    repo.write(FILES[name], "".join(["{\n", *lines, '  "hooks": {}\n}\n']))

    repo.init("--host", name)

    assert (repo / FILES[name]).read_text().splitlines(keepends=True)[1:3] == lines
    assert "pipeline-gate.py" in (repo / FILES[name]).read_text()


@each_host
@pytest.mark.quick_cases("copilot")
def test_the_doctor_tries_each_hook_and_its_fix_works(project, name, bare_path):
    project.init("--host", name)
    assert findings(project, name)["ok"].count("answers in") == 3

    settings = json.loads((project / FILES[name]).read_text())
    del settings["hooks"]["SessionStart"]
    settings["hooks"][SENDERS[name].before][0]["matcher"] = "Other"
    project.write(FILES[name], json.dumps(settings))
    faults = findings(project, name, code=1)["fault"]
    assert "pipeline-resume.py is not registered" in faults
    assert "pipeline-gate.py has a matcher that misses" in faults

    project.init("--host", name)
    assert "fault" not in findings(project, name)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("PATH", bare_path)
        assert findings(project, name)["fault"].count("does not work") == 3


@pytest.mark.quick_cases()
def test_the_doctor_knows_an_unreviewed_codex_hook(project, home):
    project.init("--host", "codex")
    assert "does not trust" in findings(project, "codex")["warning"]

    config = f'[projects."{project.root}"]\ntrust_level = "trusted"\n'
    project.write(home / ".codex/config.toml", config)
    assert "not reviewed" in findings(project, "codex", code=1)["fault"]

    project.write(".codex/config.toml", "features.hooks = false\n")
    assert "switched off" in findings(project, "codex")["fault"]


@pytest.mark.parametrize(
    ("rules", "is_trusted"),
    [
        ({"ROOT": "TRUST_FOLDER"}, True),
        ({"ROOT/src": "TRUST_PARENT"}, True),
        ({"ROOT/src": "TRUST_FOLDER"}, False),
        ({"/": "TRUST_FOLDER", "ROOT": "DO_NOT_TRUST"}, False),
    ],
)
@pytest.mark.quick_cases("rules1-True", "rules3-False")
def test_the_doctor_knows_geminis_trust(project, home, rules, is_trusted):
    text = json.dumps(rules).replace("ROOT", str(project.root))
    project.write(home / ".gemini/trustedFolders.json", text)

    found = findings(project.init("--host", "gemini"), "gemini")

    assert ("warning" not in found) == is_trusted
    assert "never runs git hooks" in found["ok"]


@pytest.mark.parametrize(
    ("name", "file", "settings"),
    [
        ("gemini", ".gemini/settings.json", {"hooksConfig": {"enabled": False}}),
        ("copilot", ".copilot/settings.json", {"disableAllHooks": True}),
    ],
)
def test_the_doctor_knows_the_users_own_switch(project, home, name, file, settings):
    project.write(home / file, f"// Mine\n{json.dumps(settings)}")

    assert findings(project.init("--host", name), name, code=1)["fault"]


@pytest.mark.parametrize(
    ("name", "sign"), [("codex", ".codex/config.toml"), ("gemini", "GEMINI.md")]
)
def test_the_doctor_warns_of_an_agent_that_is_used_but_not_gated(project, name, sign):
    project.write(sign, "")

    assert "no gate" in findings(project, name)["warning"]
