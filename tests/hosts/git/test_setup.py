import json
import os
import sys

import pytest
import yaml

from gzhooks.config.load import load_project
from gzhooks.hosts.git.catalog import HOOKS, STAGES
from gzhooks.hosts.git.install import missing_git_hooks
from tests.support import Repo

CONFIG = ".pre-commit-config.yaml"
ALL = [hook.id for hook in HOOKS]
THEIRS = "repos:\n- repo: meta  # theirs\n  hooks:\n  - id: identity\n"


def missing(repo):
    return missing_git_hooks(load_project(str(repo.root)))


def hook_files(repo):
    return {
        name for name in os.listdir(repo / ".git/hooks") if not name.endswith(".sample")
    }


def entries(repo):
    return [
        (each["repo"], each.get("rev"))
        for each in yaml.safe_load((repo / CONFIG).read_text())["repos"]
    ]


def test_without_a_url_the_entry_is_local_and_teammates_are_told_what_to_install(repo):
    said = repo.gz("init").out

    assert f"Git hooks: {', '.join(ALL)}" in said
    assert "each teammate must install gzhooks" in said
    assert CONFIG in next(line for line in said.splitlines() if "git add" in line)
    assert (entries(repo), hook_files(repo), missing(repo)) == (
        [("local", None)],
        set(STAGES),
        [],
    )
    assert repo.gz("init", "--json").json["changed"] == []


def test_a_url_replaces_the_local_entry_and_is_pinned(repo, origin):
    repo.gz("init")
    said = repo.gz("init", "--repo", origin).out

    assert entries(repo) == [(origin, repo.git("ls-remote", origin, "HEAD").split()[0])]
    assert "teammate" not in said
    assert repo.gz("init", "--json").json["changed"] == []


def test_the_url_that_gzhooks_was_installed_from_is_used(repo, tmp_path, monkeypatch):
    record = {
        "url": "https://example.com/gzhooks",
        "vcs_info": {"vcs": "git", "commit_id": "a" * 40},
    }
    Repo(tmp_path).write("site/gzhooks-1.dist-info/direct_url.json", json.dumps(record))
    Repo(tmp_path).write(
        "site/gzhooks-1.dist-info/METADATA", "Name: gzhooks\nVersion: 1\n"
    )
    monkeypatch.setattr(sys, "path", [str(tmp_path / "site"), *sys.path])
    repo.gz("init")
    assert entries(repo) == [("https://example.com/gzhooks", "a" * 40)]


def test_a_teammates_plain_install_installs_every_stage(repo, tmp_path):
    repo.gz("init")
    repo.git("add", "-A")
    repo.git("-c", "core.hooksPath=/dev/null", "commit", "-qm", "Set up gzhooks")
    clone = repo.clone(tmp_path / "clone")
    assert missing(clone) == ALL

    clone.run("pre-commit", "install")
    assert missing(clone) == []

    (clone / ".git/hooks/post-merge").unlink()
    assert missing(clone) == ["state-repair"]


@pytest.mark.parametrize("flag", ["--no-git-hooks", "--dry-run"])
def test_the_git_hooks_can_be_left_out(repo, flag):
    repo.gz("init", flag)
    assert (hook_files(repo), (repo / CONFIG).exists()) == (set(), False)


def test_a_bad_url_or_config_changes_nothing(repo, tmp_path):
    assert repo.refusal("init", "--repo", tmp_path / "nowhere")["code"] == "BAD_REPO"
    repo.write(CONFIG, "repos: [")
    assert repo.refusal("init")["code"] == "BAD_PRE_COMMIT_CONFIG"
    assert repo.git("status", "--porcelain", "--ignored") == f"?? {CONFIG}"


def test_with_no_runner_it_says_that_commits_are_not_checked(repo, only):
    said = repo.gz("init", env=only()).out

    assert "commits are not checked yet: neither pre-commit nor prek is on PATH" in said
    assert "commit-gate.py is not on your PATH" in said
    assert missing(repo) == ALL


def test_with_husky_it_says_what_to_add_and_sees_it_added(repo):
    repo.git("config", "core.hooksPath", ".husky/_")
    repo.write(".husky/_/pre-push", '#!/bin/sh\n. "$(dirname "$0")/h"\n').chmod(0o755)

    said = repo.gz("init").out

    assert "commits are not checked yet: core.hooksPath is .husky/_" in said
    assert (hook_files(repo), missing(repo), (repo / CONFIG).exists()) == (
        set(),
        ALL,
        False,
    )
    assert "add them to your own hooks" in repo.gz("doctor").out
    repo.write(".husky/pre-push", 'pipeline-audit.py "$@"\n')
    assert missing(repo) == ALL[:-1]
    assert "Remove them there by hand" in repo.gz("uninstall").out


@pytest.mark.parametrize(
    ("name", "text"),
    [("prek.toml", "repos = []\n"), ("pyproject.toml", "[tool.prek]\nrepos = []\n")],
)
def test_a_config_that_only_prek_reads_is_not_shadowed(repo, name, text):
    repo.write(name, text)
    assert f"commits are not checked yet: prek reads {name}" in repo.gz("init").out
    assert not (repo / CONFIG).exists()


def test_uninstall_removes_the_hook_files_and_puts_back_the_users_own(repo):
    own = repo.write(".git/hooks/pre-push", "#!/bin/sh\nexit 0\n")
    repo.gz("init")
    assert (
        f"Removed our hooks from {CONFIG}\nCommitting {CONFIG} removes"
        in repo.gz("uninstall").out
    )
    assert (entries(repo), hook_files(repo), own.read_text()) == (
        [],
        {"pre-push"},
        "#!/bin/sh\nexit 0\n",
    )


def test_uninstall_keeps_other_hooks_running(repo):
    repo.write(CONFIG, THEIRS)
    repo.gz("init")
    repo.gz("uninstall")

    assert (repo / CONFIG).read_text().endswith(THEIRS)
    assert "pre-commit" in hook_files(repo)
    assert missing(repo) == ALL


def test_uninstall_leaves_the_hooks_to_another_project_in_the_repository(repo):
    repo.write("app/src/main.py", "")
    repo.init("app").gz("init")

    assert "another project" in repo.gz("uninstall").out
    assert missing(repo) == []
