"""Where `gz init` wires each stage, and what `gz uninstall` leaves."""

import json
import os
import shutil
import sys

import pytest
import yaml

from gzhooks.hosts.git import STAGES
from tests.support import BIN, CHECKOUT, Repo

CONFIG = ".pre-commit-config.yaml"
ALL = ["pipeline-gate", "ledger-guard", "pipeline-trailer", "pipeline-audit"]
THEIRS = "repos:\n- repo: meta  # theirs\n  hooks:\n  - id: identity\n"
REFUSAL = "no run is active: src/app.py"


def missing(repo):
    return repo.gz("init", "--no-git-hooks", "--json").json["missing_git_hooks"]


def hook_files(repo):
    names = os.listdir(repo / ".git/hooks")
    return {name for name in names if not name.endswith(".sample")}


def entries(repo):
    repos = yaml.safe_load((repo / CONFIG).read_text())["repos"]
    return [(each["repo"], each.get("rev")) for each in repos]


def set_up(repo, *flags):
    said = repo.gz("init", *flags).out
    repo.commit("Set up gzhooks")
    return said


def bad_commit(repo, **options):
    repo.write("src/app.py", "x = 2\n")
    return repo.run("git", "commit", "-am", "Work", code=1, **options).text


def test_with_no_manager_only_our_own_files_are_written_and_need_no_path(
    repo, bare_path
):
    set_up(repo)

    assert (hook_files(repo), missing(repo)) == (set(STAGES), [])
    assert not (repo / CONFIG).exists()
    assert REFUSAL in bad_commit(repo, env={"PATH": bare_path})


def test_a_url_replaces_the_local_entry_and_is_pinned(repo, origin):
    repo.write(CONFIG, "repos: []\n")
    set_up(repo)
    repo.gz("init", "--repo", origin)

    assert entries(repo) == [(origin, repo.git("ls-remote", origin, "HEAD").split()[0])]
    assert repo.gz("init", "--json").json["changed"] == []


@pytest.mark.parametrize("is_in_use", [False, True])
def test_a_config_that_we_made_stays_once_someone_may_need_it(repo, origin, is_in_use):
    repo.gz("init", "--repo", origin)
    if is_in_use:
        repo.run("pre-commit", "install")
    repo.gz("uninstall")
    assert (repo / CONFIG).exists() == is_in_use
    repo.commit()


def test_teammates_are_told_the_url_but_not_its_token(repo, tmp_path, monkeypatch):
    record = {"url": "https://me:token@example.com/gzhooks", "vcs_info": {"vcs": "git"}}
    site = Repo(tmp_path / "site/gzhooks-1.dist-info")
    site.write("direct_url.json", json.dumps(record))
    site.write("METADATA", "Name: gzhooks\nVersion: 1\n")
    monkeypatch.setattr(sys, "path", [str(tmp_path / "site"), *sys.path])
    repo.write(CONFIG, "repos: []\n")
    repo.gz("init")
    assert (
        "uv tool install git+https://example.com/gzhooks "
        in (repo / CONFIG).read_text()
    )


@pytest.mark.parametrize("flag", ["--no-git-hooks", "--dry-run"])
def test_the_git_hooks_can_be_left_out(repo, flag):
    repo.write(CONFIG, THEIRS)
    repo.gz("init", flag)
    assert (hook_files(repo), (repo / CONFIG).read_text()) == (set(), THEIRS)


def test_a_bad_url_or_config_changes_nothing(repo, tmp_path):
    assert repo.refusal("init", "--repo", tmp_path / "nowhere")["code"] == "BAD_REPO"
    repo.write(CONFIG, "repos: [")
    assert repo.refusal("init")["code"] == "BAD_PRE_COMMIT_CONFIG"
    assert repo.git("status", "--porcelain", "--ignored") == f"?? {CONFIG}"
    repo.git_hook("pre-commit", "pre-commit hook-impl")
    assert missing(repo) == ALL


@pytest.mark.parametrize("runner", ["pre-commit", "prek"])
@pytest.mark.quick_cases()
def test_a_runner_is_not_installed_for_the_user_and_takes_over_when_it_is(repo, runner):
    repo.write(CONFIG, THEIRS)
    set_up(repo)
    said = bad_commit(repo)
    assert (said.count(REFUSAL), "identity" in said) == (1, False)

    # With a new git, prek registers itself in git's config and not in a file.
    repo.run(runner, "install", "-t", "pre-commit", "-t", "pre-push")
    for _ in ("as it is", "after gz init"):
        said = bad_commit(repo)
        assert (said.count(REFUSAL), "identity" in said) == (1, True)
        assert "warning" not in said
        assert "0 faults, 0 warnings" in repo.gz("doctor").out
        assert f"Through {runner}: pre-commit\n" in repo.gz("init").out

    repo.gz("uninstall")
    repo.run(runner, "uninstall", "-t", "pre-commit", "-t", "pre-push")
    assert (hook_files(repo), (repo / CONFIG).read_text()) == (set(), THEIRS)


def test_a_table_that_only_prek_reads_is_not_hidden(repo, origin):
    repo.write("pyproject.toml", "[tool.prek]\nrepos = []\n")
    assert "would hide" in repo.refusal("init", "--repo", origin)["message"]
    set_up(repo)
    assert (missing(repo), (repo / CONFIG).exists()) == ([], False)


def test_an_earlier_hook_keeps_its_name_its_neighbours_and_its_say(repo):
    repo.write("tools/hook", '#!/bin/sh\n. "$(dirname "$0")/shared.sh"\n').chmod(0o755)
    repo.write(".git/hooks/shared.sh", 'echo "ran as $(basename "$0")"; exit ${FAIL-0}')
    (repo / ".git/hooks/pre-commit").symlink_to("../../tools/hook")
    for _ in range(2):
        set_up(repo)

    commit = ("git", "commit", "--allow-empty", "-m", "Work")
    assert repo.run(*commit).err == "ran as pre-commit\n"
    repo.run(*commit, env={"FAIL": "1"}, code=1)

    repo.gz("uninstall")
    assert os.readlink(repo / ".git/hooks/pre-commit") == "../../tools/hook"
    assert [path.name for path in repo.root.glob(".git/hooks*")] == ["hooks"]


def test_one_script_that_serves_several_stages_through_links(repo):
    run_parts = (
        'echo "${0##*/}"; for part in "$0".d/*; do [ ! -f "$part" ] || sh "$part"; done'
    )
    repo.git_hook("pre-commit", run_parts)
    for stage in ("commit-msg", "post-commit"):
        (repo / ".git/hooks" / stage).symlink_to("pre-commit")
    set_up(repo)
    repo.write(".git/hooks/pre-commit.d/new", "echo added-since")

    commit = ("git", "commit", "--allow-empty", "-m", "Work")
    ran = ["pre-commit", "added-since", "commit-msg", "post-commit"]
    assert repo.run(*commit).err.split() == ran
    assert "0 faults, 0 warnings" in repo.gz("doctor").out
    repo.gz("uninstall")
    assert repo.run(*commit).err.split() == ran


@pytest.mark.parametrize("has_earlier", [False, True])
def test_lines_added_to_our_file_neither_hide_a_refusal_nor_get_lost(repo, has_earlier):
    if has_earlier:
        repo.git_hook("pre-commit", "true")
    set_up(repo)
    with (repo / ".git/hooks/pre-commit").open("a") as file:
        file.write("echo scanned\n")

    assert REFUSAL in bad_commit(repo)
    repo.git("checkout", "src")
    repo.gz("init")
    commit = ("git", "commit", "--allow-empty", "-m", "Work")
    assert repo.run(*commit).err == "scanned\n"

    said = repo.gz("uninstall").out
    if has_earlier:
        kept = next(line for line in said.splitlines() if "is kept as" in line)
        assert repo.run("sh", kept.partition("kept as ")[2]).out == "scanned\n"
    else:
        assert repo.run(*commit).err == "scanned\n"


def test_our_files_go_though_git_has_since_been_pointed_elsewhere(repo):
    set_up(repo)
    repo.git("config", "core.hooksPath", ".hooks")
    repo.gz("uninstall")
    assert hook_files(repo) == set()


@pytest.mark.parametrize("manager", ["scripts", "lefthook"])
@pytest.mark.quick_cases("scripts")
def test_what_is_committed_runs_where_git_converts_line_endings(
    repo, tmp_path, manager
):
    flags = ["-c", "core.autocrlf=true", "-c", "core.safecrlf=true"]
    if manager == "scripts":
        flags += ["-c", "core.hooksPath=.githooks"]
    else:
        repo.write("lefthook.yml", "pre-commit: {}\npre-push: {}\n")
        repo.commit()
    founder = repo.clone(tmp_path / "founder", *flags)
    set_up(founder)
    teammate = founder.clone(tmp_path / "teammate", *flags)
    if manager == "lefthook":
        teammate.run("lefthook", "install")

    teammate.git("commit", "--allow-empty", "-m", "Work")

    assert "no problems" in teammate.run("git", "push", "origin", "HEAD:new").text


@pytest.mark.quick_cases()
def test_a_runner_that_the_user_installed_at_every_stage_stays(repo):
    repo.write(CONFIG, THEIRS)
    repo.run("pre-commit", "install", *(f"-t{stage}" for stage in STAGES))
    set_up(repo)
    assert "0 faults, 0 warnings" in repo.gz("doctor").out
    repo.gz("uninstall")
    assert hook_files(repo) == set(STAGES)


def test_a_hook_written_over_ours_is_chained_and_the_older_one_kept(repo):
    repo.git_hook("pre-commit", "echo older")
    set_up(repo)
    repo.git_hook("pre-commit", "echo newer")
    assert "not installed: pre-commit." in repo.gz("doctor").out

    assert "is kept as" in repo.gz("init").out

    assert bad_commit(repo).startswith(f"newer\nGuarded, and {REFUSAL}")
    (kept,) = repo.root.glob(".git/hooks/pre-commit.kept-*")
    assert "older" in kept.read_text()


def test_a_committed_folder_of_hooks_gets_lines_and_loses_them(repo, tmp_path):
    scripts = {
        ".githooks/pre-commit": "#!/bin/bash\n[ -z $FAIL ]\n",
        ".githooks/pre-push": "#!/usr/bin/env python3\n",
    }
    for name, text in scripts.items():
        repo.write(name, text).chmod(0o755)
    repo.git("config", "core.hooksPath", ".githooks")

    assert 'gzhooks-hook pre-push "$@"' in set_up(repo)

    assert missing(repo) == ["pipeline-audit"]
    repo.run("git", "commit", "--allow-empty", "-m", "No", env={"FAIL": "1"}, code=1)
    assert REFUSAL in bad_commit(repo)
    # Another clone has no record of what the files held.
    clone = repo.clone(tmp_path / "clone")
    clone.gz("uninstall")
    left = {
        f".githooks/{path.name}": path.read_text()
        for path in (clone / ".githooks").iterdir()
    }
    assert left == scripts


def test_a_hooks_folder_that_other_repositories_share_is_left_alone(repo, home):
    (home / "hooks").mkdir()
    repo.git("config", "--global", "core.hooksPath", home / "hooks")

    said = set_up(repo)

    assert (os.listdir(home / "hooks"), missing(repo)) == ([], ALL)
    for line in said.splitlines():
        stage, _, command = line.strip().partition(": ")
        if command.endswith("|| exit"):
            Repo(home).write(f"hooks/{stage}", f"#!/bin/sh\n{command}\n").chmod(0o755)
    assert "0 faults, 0 warnings" in repo.gz("doctor").out
    assert REFUSAL in bad_commit(repo)
    assert "Edit those by hand" in repo.gz("uninstall").out


LEFTHOOK_CONFIGS = {
    "lefthook.yml": "# Ours.\r\npre-commit:\r\n  commands: {a: {run: 'true'}}\r\n",
    ".lefthook.yaml": "extends:\n  - more.yml\npre-commit:\n  jobs: [run: 'true']\n",
    "lefthook.toml": "[pre-commit.commands.a]\nrun = 'true'\n",
    "lefthook.json": '{\n\t"pre-commit": {\n\t\t"parallel": true\n\t}\n}\n',
}


@pytest.mark.parametrize(
    ("name", "text"), LEFTHOOK_CONFIGS.items(), ids=LEFTHOOK_CONFIGS
)
@pytest.mark.quick_cases("lefthook.yml")
def test_each_form_of_lefthooks_config(repo, tmp_path, name, text):
    repo.write(name, text)
    set_up(repo)
    clone = repo.clone(tmp_path / "clone")
    clone.run("lefthook", "install")

    assert hook_files(clone) == {"pre-commit"}
    assert REFUSAL in bad_commit(clone)
    clone.gz("uninstall")
    assert (clone / name).read_bytes() == text.encode()


@pytest.mark.quick_cases()
def test_a_stage_that_lefthook_takes_over_later_is_not_off_in_silence(repo, tmp_path):
    config = repo.write("lefthook.yml", "pre-commit: {}\n")
    repo.run("lefthook", "install")
    set_up(repo)
    config.write_text(config.read_text() + "prepare-commit-msg: {}\n")
    repo.run("lefthook", "install")

    said = repo.spawn("done", "-m", "Another stage", stdin="y\n").text
    assert "lefthook has replaced our prepare-commit-msg hook" in said
    assert "gz init --upgrade" in repo.gz("doctor").out

    repo.gz("init", "--upgrade")
    repo.gz("done", "-m", "Upgrade gzhooks", stdin="y\n")
    assert (missing(repo), "prepare-commit-msg.old" in hook_files(repo)) == ([], False)
    # git gives the hook this path, and lefthook puts it in a command as it is.
    linked = repo.worktree(tmp_path / "linked")
    repo.root = repo.root.rename(tmp_path / "that's $(there)")
    repo.git("worktree", "repair", linked.root)
    obpi_id = linked.start()
    linked.commit()
    assert linked.git("log", "-1", "--format=%B").endswith(obpi_id)


def test_uninstall_in_a_linked_worktree_is_all_or_nothing(repo, tmp_path):
    set_up(repo)
    linked = repo.worktree(tmp_path / "linked")
    linked.gz("init")
    local = ".claude/settings.local.json"

    said = linked.gz("uninstall", code=1).err
    assert "Nothing was removed" in said
    assert (hook_files(repo), (linked / local).exists()) == (set(STAGES), True)

    said = linked.run("sh", "-c", said.splitlines()[-1]).out
    assert "for every worktree" in said
    assert hook_files(repo) == set()
    assert [(each / local).exists() for each in (repo, linked)] == [False, False]
    assert linked.git("status", "--short") == ""


def test_uninstall_leaves_the_hooks_to_the_last_project_in_the_repository(repo):
    repo.write("app/src/main.py", "")
    repo.write(".gitignore", ".claude/\n")
    repo.write(CONFIG, THEIRS)
    repo.gz("init")
    set_up(repo, "app")

    assert "another project" in repo.gz("uninstall").out
    assert (hook_files(repo), len(entries(repo))) == (set(STAGES), 2)

    repo.gz("uninstall", cwd="app")
    assert (hook_files(repo), (repo / CONFIG).read_text()) == (set(), THEIRS)


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="Git LFS is not installed")
@pytest.mark.parametrize("lfs_first", [True, False])
def test_git_lfs_still_uploads(repo, tmp_path, lfs_first):
    repo.git("init", "-q", "--bare", tmp_path / "remote")
    repo.git("lfs", "install", "--skip-repo")
    if lfs_first:
        repo.git("lfs", "install")
    set_up(repo)
    repo.git("lfs", "track", "*.jsonl")
    repo.write("data.jsonl", "{}\n")
    repo.start("Data", "data.jsonl", ".gitattributes")
    repo.commit()

    repo.git("push", (tmp_path / "remote").as_uri(), "main")

    assert repo.git("lfs", "ls-files", "--name-only") == "data.jsonl"
    assert any(path.is_file() for path in (tmp_path / "remote/lfs").rglob("*"))


def environment_with(folder, *packages):
    """pip's own way of installing, which differs from uv's."""
    Repo(folder.parent).run(sys.executable, "-m", "venv", folder)
    Repo(folder).run(folder / "bin/python", "-m", "pip", "install", "-q", *packages)
    return folder / "bin"


@pytest.mark.full
def test_an_install_by_pip_under_a_path_with_a_space(repo, tmp_path, bare_path):
    programs = environment_with(tmp_path / "my tools", CHECKOUT)
    env = {"PATH": f"{programs}{os.pathsep}{bare_path}"}
    repo.write(CONFIG, THEIRS)
    repo.run(BIN / "pre-commit", "install")
    repo.run("sh", "-c", "gz init && git add -A && git commit -m 'Set up'", env=env)

    assert "0 faults, 0 warnings" in repo.run("gz", "doctor", env=env).out
    assert REFUSAL in bad_commit(repo, env=env)


@pytest.mark.full
def test_a_pre_commit_that_is_too_old(repo, tmp_path):
    old = environment_with(tmp_path / "old", "pre-commit==3.0.4") / "pre-commit"
    repo.write(CONFIG, THEIRS)
    repo.run(old, "install")

    assert "pre-commit is 3.0.4, and our entry in its config needs 3.2.0" in set_up(
        repo
    )
    assert (repo / CONFIG).read_text() == THEIRS
    assert REFUSAL in bad_commit(repo)

    repo.run(BIN / "pre-commit", "install")
    repo.gz("init", "--upgrade")
    repo.run(old, "install")
    assert "FAULT    git       pre-commit is 3.0.4" in repo.gz("doctor", code=1).out
