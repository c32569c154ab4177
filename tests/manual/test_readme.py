"""What a new user does: install outside the checkout, and follow the README."""

import re
import shutil
import sys
from xml.etree import ElementTree

import pytest
import yaml

from tests.manual.support import Reader, ask_registered_gate, blocks
from tests.support import CHECKOUT, Repo, decision, isolate


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("installer", ["uv", "pip"])
@pytest.mark.full
def test_an_installed_copy_runs_the_demo_and_gates_a_project(
    clone, repo, tools, home, source, installer
):
    package = f"git+{clone.root.as_uri()}"
    if source == "wheel":
        clone.run("uv", "build", "--wheel")
        (package,) = clone.root.glob("dist/*.whl")
    if installer == "uv":
        repo.run(
            "uv",
            "tool",
            "install",
            package,
            env={"UV_TOOL_DIR": str(home / "my tools")},
        )
    else:
        repo.run(sys.executable, "-m", "venv", home / "venv")
        repo.run((tools := home / "venv/bin") / "pip", "install", package)
    shutil.rmtree(clone / "gzhooks")
    repo.run(tools / "gz", "demo")
    repo.run(tools / "gz", "init")
    assert decision(ask_registered_gate(repo, "src/app.py")) == "deny"
    repo.run(tools / "gzhooks", "start", "Work", "--allow", "src")
    assert decision(ask_registered_gate(repo, "src/app.py")) == "pass"


def test_the_readme_does_what_it_says(clone, repo, tools):
    you = Reader("README.md")
    you.types("uv tool install", clone)
    tried = you.types("gz demo", repo)
    assert "WARNING test-skipped" in tried
    assert "0 warnings" in tried.splitlines()[-1]
    you.types("gz init", repo)
    assert decision(ask_registered_gate(repo, "src/billing/tax.py")) == "deny"
    repo.write("src/auth/login.py", "")
    you.types("gz done", repo, stdin="y\n")
    assert repo.subjects("HEAD^..") == ["Login"]
    assert repo.git("status", "--short") == ""
    # What is left is the command that runs these tests.
    (test_command,) = you.untyped
    assert f"\n{test_command}" in (CHECKOUT / ".ci/run").read_text()


def test_no_variable_leads_a_test_to_the_users_own_files(tmp_path, monkeypatch):
    theirs = tmp_path / "theirs"
    names = (
        "UV_TOOL_DIR",
        "UV_TOOL_BIN_DIR",
        "XDG_DATA_HOME",
        "PIP_TARGET",
        "NEW_TOOL",
    )
    for name in names:
        monkeypatch.setenv(name, str(theirs))

    isolate(tmp_path, monkeypatch)

    scratch = Repo(tmp_path)
    assert str(theirs) not in scratch.run("env").out
    assert scratch.run("uv", "tool", "dir").out.startswith(f"{tmp_path}/.local/")


def test_the_manuals_lines_for_pre_commit_are_those_that_init_writes(repo, clone):
    repo.gz("init", "--repo", clone.root)
    (lines,) = blocks("docs/setup.md", "yaml")
    lines = lines.replace("URL_OF_THIS_REPOSITORY", str(clone.root))
    lines = lines.replace("A_COMMIT_OR_TAG", repr(clone.git("rev-parse", "HEAD")))
    written = (repo / ".pre-commit-config.yaml").read_text()
    assert yaml.safe_load(lines) == yaml.safe_load(written)


def test_the_readmes_picture_is_what_the_review_looks_like(repo):
    repo.run(sys.executable, CHECKOUT / "docs/draw_review.py", "drawn.svg")

    def words(picture):
        texts = ElementTree.parse(picture).iterfind(".//{*}text")
        text = " ".join(each.text or "" for each in texts)
        return re.sub(r"\d+\.\d+", "TIME", text).split()

    assert "test-skipped" in words(repo / "drawn.svg")
    assert words(repo / "drawn.svg") == words(CHECKOUT / "docs/review.svg")
