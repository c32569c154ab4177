"""The user's hooks see the ledger too, and may refuse it or rewrite it."""

import re
import sys

import pytest

from tests.support import BIN

CONFIG = ".pre-commit-config.yaml"
ENTRY = """\
repos:
- repo: local
  hooks:
  - id: scan
    name: scan
    language: {language}
    entry: {entry}
"""
RESPELL = "sed -i.bak s/Dev/Developer/ .gzkit/ledger.jsonl; rm .gzkit/*.bak"


def work(project, files=1):
    project.start()
    for number in range(files):
        project.write(f"src/new{number}.py", "x = 2\n")


def assert_the_advice_works(project):
    project.commit()
    project.run(BIN / "pre-commit", "install")
    # So many edits go in an evidence file.
    work(project, files=500)
    said = project.gz("done", stdin="y\n", code=1).err
    assert ".gzkit/evidence/" in said

    (setting,) = re.findall(r"^  (exclude: .*)", said, re.MULTILINE)
    project.write(CONFIG, f"{(project / CONFIG).read_text()}    {setting}\n")
    project.run("sh", "-c", re.search(r"`(gz allow .*)`", said)[1])
    project.gz("done", stdin="y\n")
    assert project.git("status", "--short") == ""


@pytest.mark.quick_cases()
def test_a_scanner_that_refuses_the_hashes_gets_an_exclusion(project):
    project.write(CONFIG, ENTRY.format(language="pygrep", entry="'[0-9a-f]{40}'"))
    assert_the_advice_works(project)


@pytest.mark.full
def test_so_does_the_real_detect_secrets(either, tmp_path):
    either.run(sys.executable, "-m", "venv", tmp_path / "venv")
    either.run(tmp_path / "venv/bin/pip", "install", "detect-secrets==1.5.0")
    entry = tmp_path / "venv/bin/detect-secrets-hook"
    either.write(CONFIG, ENTRY.format(language="system", entry=entry))
    assert_the_advice_works(either)


def test_a_refusal_of_other_files_gets_none(project):
    project.git_hook("pre-commit", "echo src/new0.py is wrong; exit 1")
    work(project)

    assert "ledger" not in project.gz("done", stdin="y\n", code=1).err


def test_what_a_passing_hook_rewrites_is_put_back_and_committed(project):
    project.git_hook("pre-commit", f"{RESPELL}; git add .gzkit")
    work(project)

    said = project.gz("done", stdin="y\n").err

    assert "rewrote .gzkit/ledger.jsonl, and that is undone" in said
    assert "Developer" not in project.git("show", "HEAD:.gzkit/ledger.jsonl")
    assert project.git("status", "--short") == ""


def test_a_row_that_is_appended_meanwhile_is_not_lost(project):
    row = '{"event":"note","id":"another tool"}'
    append = f"echo '{row}' >> .gzkit/ledger.jsonl"
    project.git_hook("pre-commit", f"{append}; {RESPELL}; exit 1")
    work(project)

    project.gz("done", stdin="y\n", code=1)

    text = (project / ".gzkit/ledger.jsonl").read_text()
    assert (row in text, "Developer" in text) == (True, False)


def test_a_hook_that_rewrites_and_refuses_is_told_what_to_skip(project):
    project.git_hook("pre-commit", f"{RESPELL}; echo Mended; exit 1")
    work(project)

    said = project.gz("done", stdin="y\n", code=1).err

    assert r"skip the paths that match ^\.gzkit/.*\.jsonl$" in said
    assert "Developer" not in (project / ".gzkit/ledger.jsonl").read_text()
