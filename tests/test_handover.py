"""What a new user does: install outside the checkout, and follow the README."""

import json
import os
import re
import shutil
import sys
from xml.etree import ElementTree

import pytest
import yaml

from tests.support import (
    BIN,
    CHECKOUT,
    Repo,
    clone_of_gzhooks,
    decision,
    isolate,
    write_call,
)

README = (CHECKOUT / "README.md").read_text()


def blocks(section, language):
    text = re.search(rf"(?ms)^#+ {section}\n(.*?)(?=^## |\Z)", README)[1]
    return re.findall(rf"(?s)```{language}\n(.*?)```", text)


@pytest.fixture
def clone(tmp_path):
    return clone_of_gzhooks(tmp_path / "gzhooks")


@pytest.fixture
def tools(home, bare_path, monkeypatch):
    """The user's own bin folder, on a PATH that has uv but no gzhooks."""
    folder = home / ".local/bin"
    folder.mkdir(parents=True)
    (folder / "uv").symlink_to(BIN / "uv")
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{bare_path}")
    monkeypatch.setenv("UV_PYTHON", os.path.realpath(sys.executable))
    return folder


def ask_registered_gate(repo, path):
    (group,) = json.loads((repo / ".claude/settings.local.json").read_bytes())["hooks"][
        "PreToolUse"
    ]
    return repo.run(
        "sh",
        "-c",
        group["hooks"][0]["command"],
        stdin=json.dumps(write_call(repo / path)),
        code=None,
    )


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
    (install,), (begin, finish) = blocks("Install", "sh"), blocks("Use", "sh")
    clone.run("sh", "-ec", install)
    (first,) = blocks("Try it", "sh")
    assert "0 warnings" in repo.run("sh", "-ec", first.partition("\n")[0]).out
    repo.run("sh", "-ec", begin)
    assert [ask_registered_gate(repo, "src/billing/tax.py").err] == blocks(
        "Use", "text"
    )
    (session,) = blocks("Use", "console")
    typed, shown = (
        re.findall(r"(?m)^\$ (.*)", session),
        re.sub(r"(?m)^\$ .*\n", "", session),
    )
    assert repo.run("sh", "-ec", "\n".join(typed)).out.startswith(shown)
    repo.write("src/auth/login.py", "")
    assert "completed in commit" in repo.run("sh", "-ec", finish, stdin="y\n").out
    assert repo.git("status", "--short") == ""
    repo.write("src/app.py", "x = 2\n")
    assert (
        "src/app.py" in repo.run("git", "commit", "-am", "Outside any run", code=1).text
    )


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


def test_the_readmes_lines_for_pre_commit_are_those_that_init_writes(repo, clone):
    repo.gz("init", "--repo", clone.root)
    (lines,) = blocks("Use", "yaml")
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


def test_the_readmes_test_command_is_the_one_that_ci_runs():
    assert "\nuv run pytest -n auto\n" in (CHECKOUT / ".ci/run").read_text()
    assert "\n    uv run pytest -n auto\n" in README


def test_the_readmes_index_has_every_page_once():
    index = README.partition("\n## Manual\n")[2].partition("\n## ")[0]
    listed = re.findall(r"\]\(docs/(.*?)\)", index)
    assert sorted(listed) == sorted(page.name for page in CHECKOUT.glob("docs/*.md"))


def test_every_link_in_the_manual_leads_somewhere():
    for page in [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")]:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()
        ):
            headings = re.findall(
                r"(?m)^#+ (.*)", (page.parent / (target or page.name)).read_text()
            )
            anchors = [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
                for heading in headings
            ]
            assert not anchor or anchor in anchors, (page.name, target, anchor)
