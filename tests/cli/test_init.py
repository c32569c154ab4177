"""`gz init` and `gz uninstall`, apart from the git hooks."""

import json

import pytest

from tests.support import decision, write_call

LOCAL, SHARED = ".claude/settings.local.json", ".claude/settings.json"
THEIRS = {
    "model": "é",
    "hooks": {
        "PreToolUse": [
            {
                "matcher": "Bash",
                "hooks": [{"type": "command", "command": "x/pipeline-gate.py"}],
            }
        ]
    },
}


def init(repo, *flags, **options):
    return repo.gz("init", "--no-git-hooks", *flags, **options)


def files(repo):
    return {
        path: path.read_bytes()
        for path in repo.root.rglob("*")
        if path.is_file() and ".git" not in path.parts
    }


def gate_entry(repo, name):
    return json.loads((repo / name).read_bytes())["hooks"]["PreToolUse"][-1]["hooks"][0]


def test_init_says_what_it_guards_and_what_to_type(repo):
    said = init(repo, cwd="src").out.splitlines()
    assert "Guarded: src/**, tests/** (2 files)" in said
    for line in said:
        if line.startswith("  "):
            repo.run("sh", "-c", line.replace("gz ", "gzhooks "), cwd="src")
    assert repo.gate("src/app.py") == "pass"
    assert repo.git("status", "--short").split() == [
        "M",
        ".gzkit/ledger.jsonl",
        "??",
        "docs/",
    ]
    assert repo.git("check-attr", "merge", ".gzkit/ledger.jsonl").endswith("union")


@pytest.mark.parametrize(
    "saved",
    [json.dumps(THEIRS), "\ufeff" + json.dumps(THEIRS, indent=4).replace("\n", "\r\n")],
)
def test_init_keeps_what_is_there_repeats_safely_and_uninstalls(repo, saved):
    repo.write(LOCAL, saved)
    repo.write(".gitignore", "build/\r\ndist/")
    init(repo)
    assert (repo / ".gitignore").read_bytes().startswith(b"build/\r\ndist/\r\n")
    assert set(json.loads((repo / LOCAL).read_bytes())["hooks"]) == {
        "PreToolUse",
        "SessionStart",
        "PostToolUse",
    }
    before = files(repo)
    assert (init(repo, "--json").json["changed"], files(repo)) == ([], before)
    repo.gz("uninstall")
    assert json.loads((repo / LOCAL).read_bytes()) == THEIRS
    assert (repo / ".gzkit/ledger.jsonl").exists()


@pytest.mark.parametrize(
    "text",
    ['{"a": 1,}', "// why\n{}", "[]", '{"hooks": {"Stop": {}}}', "{}".encode("utf-16")],
)
def test_settings_that_cannot_be_parsed_stop_everything(repo, text):
    repo.write(LOCAL, text)
    before = files(repo)
    assert LOCAL in init(repo, code=1).err
    assert files(repo) == before


def test_a_dry_run_shows_the_changes_and_makes_none(repo):
    before = files(repo)
    assert '+guarded = ["src/**", "tests/**"]' in init(repo, "--dry-run").out
    assert files(repo) == before


def test_shared_and_strict_move_the_hooks_to_a_portable_form(repo):
    init(repo)
    init(repo, "--shared", "--strict")
    init(repo)
    entry = gate_entry(repo, SHARED)
    assert (
        entry["onFailure"],
        "/" in entry["command"],
        (repo / LOCAL).read_text(),
    ) == (
        "block",
        False,
        "{}\n",
    )
    call = json.dumps(write_call(repo / "src/app.py"))
    assert (
        decision(repo.run("sh", "-c", entry["command"], stdin=call, code=2)) == "deny"
    )


def test_a_hook_whose_script_is_gone_does_not_block_every_call(repo):
    init(repo)
    repo.run(
        "sh",
        "-c",
        gate_entry(repo, LOCAL)["command"].replace("pipeline-gate", "gone"),
        code=1,
    )


def test_init_needs_a_repository_and_warns_of_an_ignored_ledger(repo):
    assert init(repo, cwd="..", code=1).err.endswith("  git init\n")
    repo.write(".gitignore", "*.jsonl\n")
    assert "git ignores .gzkit/ledger.jsonl" in init(repo).out


def test_tools_in_the_projects_own_environment_are_named_by_path(repo):
    repo.write("pyproject.toml", "[tool.ruff]\n[tool.pytest.ini_options]\n")
    repo.write(".venv/bin/pytest", "")
    assert "Checks: ruff check ., .venv/bin/pytest\n" in init(repo).out
