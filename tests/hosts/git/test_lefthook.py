"""The warning, at a commit, that lefthook has put our file for a stage aside."""

import os
import shutil

import pytest

from tests.support import BIN

HOOK = ".git/hooks/pre-push"
JOBS = ".lefthook/gzhooks.yml"
LEFTHOOKS = "call_lefthook run pre-push"
RUNNERS = "pre-commit hook-impl --hook-type=pre-push"
CONFIG = ".pre-commit-config.yaml"
WARNING = "lefthook has replaced our pre-push hook"


def said_at_commit(repo, files, **options):
    repo.write(f"{HOOK}.old", "#!/bin/sh\n# Written by `gz init`.\n")
    for name, text in files.items():
        repo.write(name, text).chmod(0o755)
    argv = (BIN / "gzhooks-hook", "pre-commit", "--beside-lefthook")
    return repo.run(*argv, **options).err


@pytest.mark.parametrize(
    ("files", "is_off"),
    [
        ({HOOK: LEFTHOOKS, JOBS: "pre-commit:\n"}, True),
        ({HOOK: LEFTHOOKS, JOBS: "pre-commit:\npre-push:\n"}, False),
        ({JOBS: "pre-push:\n"}, True),
        ({HOOK: "# gzhooks-hook pre-push"}, True),
        ({HOOK: "gzhooks-hook pre-push"}, False),
        ({HOOK: RUNNERS, CONFIG: "- id: gzhooks\n# - id: pipeline-audit"}, True),
        ({HOOK: RUNNERS, CONFIG: "- id: pipeline-audit"}, False),
        ({HOOK: RUNNERS, f"{HOOK}.legacy": "gzhooks-hook pre-push"}, False),
    ],
)
def test_it_warns_unless_something_else_calls_us(repo, files, is_off):
    assert (WARNING in said_at_commit(repo, files)) is is_off


def test_a_hook_in_gits_config_counts(repo, tmp_path):
    repo.git("config", "hook.ours.event", "pre-push")
    repo.git("config", "hook.ours.command", "gzhooks-hook pre-push")
    # git has `hook list` only from version 2.54 on.
    git = tmp_path / "newer/git"
    git.parent.mkdir()
    git.write_text(
        "#!/bin/sh\n"
        "case $* in *'hook list -z pre-push') printf 'ours\\0'; exit ;; esac\n"
        f'exec {shutil.which("git")} "$@"\n'
    )
    git.chmod(0o755)
    env = {"PATH": f"{git.parent}:{os.environ['PATH']}"}

    assert WARNING not in said_at_commit(repo, {HOOK: LEFTHOOKS}, env=env)
