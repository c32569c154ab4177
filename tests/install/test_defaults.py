"""What a plain `gz init` guards and proposes, and how its own changes are committed."""

import os
import tomllib

import pytest

from tests.audit.support import CONFIG, audit, configure, gate_refusal, passes
from tests.support import AGENT, Repo, judge_command
from tests.watch.support import Chat

GUARDED = [
    ".github/workflows/ci.yml",
    "pyproject.toml",
    "Makefile",
    "docs/conf.py",
    "docs/page.mdx",
    "vendor/lib.c",
    "app/notes.md/route.ts",
    "AGENTS.md",
    "GEMINI.md",
    "packages/web/CLAUDE.md",
    ".github/copilot-instructions.md",
    ".github/instructions/python.instructions.md",
    ".cursor/rules/style.md",
]
FREE = [
    "README.md",
    "docs/guide.markdown",
    "src/NOTES.md",
    ".github/ISSUE_TEMPLATE/bug.md",
    ".claude/commands/go.sh",
    ".gzkit/notes.txt",
]
ODD_NAMES = [
    *("[id].js", "*.py", "a?.py", "{a,b}.py", "{{name}}.py", "!a.py", "my script.py"),
    *("a\\b.py", 'a"\n.py', "a`b`.py", "~a.py", os.fsdecode(b"caf\xe9.py")),
]


def set_up(tmp_path, *paths):
    return Repo.create(tmp_path / "repo", dict.fromkeys(paths, "")).init()


def config_of(repo):
    return tomllib.loads((repo / CONFIG).read_text())


def commit_as_told(repo, said, cwd="."):
    lines = said.splitlines()
    command = lines[lines.index("Commit the set-up:") + 1]
    repo.run("sh", "-c", command, stdin="y\n", cwd=cwd)


@pytest.mark.parametrize("config", ["as written", "empty"])
@pytest.mark.quick_cases("as written")
def test_all_is_guarded_but_markdown_and_the_settings(tmp_path, config):
    repo = set_up(tmp_path, *GUARDED, *FREE)
    if config == "empty":
        repo.write(CONFIG, "")
        repo.commit()

    assert [path for path in (*GUARDED, *FREE) if repo.gate(path) == "deny"] == GUARDED

    for path in (*GUARDED, *FREE):
        repo.write(path, "changed\n")
    repo.commit()
    (problem,) = repo.gz("audit", "HEAD^..", "--json", code=1).json["problems"]
    assert problem["paths"] == sorted(GUARDED)


@pytest.mark.parametrize("path", ["repro.py", "tmp/deep/out.json"])
def test_a_scratch_file_is_free_until_git_tracks_it(project, path):
    chat = Chat(project).begin()
    write = f"mkdir -p tmp/deep; echo 1 > {path}"
    assert project.gate(path) == "pass"
    assert judge_command(f"{write}; rm {path}", str(project.root)) is None
    assert chat.run(write) == ""

    assert path in chat.run(f"git add {path}")
    assert project.gate(path) == "deny"
    assert f"no run is active: {path}" in gate_refusal(project, env=AGENT)

    project.git("rm", "-q", "--cached", path)
    assert project.gate(path) == "pass"


@pytest.mark.parametrize(
    "path", ["src/new.py", "src/new/a.py", "SRC/a.py", "CLAUDE.md"]
)
def test_a_new_file_beside_tracked_ones_or_named_by_a_pattern_is_not(project, path):
    assert project.gate(path) == "deny"


def test_a_file_is_no_scratch_while_its_removal_is_only_staged(project):
    project.git("rm", "-q", "--cached", ".gitattributes", "src/app.py")
    assert {project.gate(".gitattributes"), project.gate("src/app.py")} == {"deny"}


def test_the_review_lists_a_scratch_file_without_a_warning(project):
    project.start("Login", "src/auth")
    for path in ("repro.py", "src/stray.py"):
        project.write(path, "")

    review = project.gz("verify", "--json").json["evidence"]

    assert list(review["other_files"]) == ["repro.py", "src/stray.py"]
    assert review["outside_scope"] == ["src/stray.py"]


def test_a_scratch_file_is_closed_once_a_run_has_verified_it(project):
    project.start("Script", "run.sh")
    project.write("run.sh", "")
    project.gz("verify")
    assert (project.gate("run.sh"), project.gate("other.sh")) == ("deny", "pass")


@pytest.mark.parametrize("flags", [(), ("--upgrade",)])
@pytest.mark.quick_cases("flags1")
def test_a_list_of_ones_own_stays_and_doctor_gives_the_default(project, flags):
    config = "guarded = ['./*.py', 'src/**']\n"
    project.write(CONFIG, config)
    project.write("pyproject.toml", "")
    project.write(".github/workflows/ci.yml", "")
    project.commit()
    project.gz("init", "--no-git-hooks", *flags)
    assert (project / CONFIG).read_text() == config
    assert (project.gate("new.py"), project.gate("pyproject.toml")) == ("deny", "pass")

    def warnings():
        findings = project.gz("doctor", "--json").json["findings"]
        return [each for each in findings if each["check"] == "config"][1:]

    (warning,) = warnings()
    assert ".github/workflows/ci.yml, pyproject.toml" in warning["message"]
    project.write(CONFIG, warning["fix"].partition("set ")[2])
    assert (project.gate("pyproject.toml"), warnings()) == ("deny", [])

    configure(project, guarded='["**", "!pyproject.toml"]')
    assert warnings() == []


@pytest.mark.parametrize("below", ["", "/a.py"], ids=["file", "folder"])
def test_a_gap_can_be_mended_whatever_the_names_are(tmp_path, below):
    names = [name + below for name in ODD_NAMES]
    repo = set_up(tmp_path, "src/a.py", *names)
    repo.git("switch", "-qc", "work")
    for name in names:
        repo.write(name, "x = 2\n")
    repo.commit()
    repo.write("scratch.sh", "")

    repo.gz("audit", "main..", "--require-complete", code=1)
    repo.gz("done", "--base", "main", stdin="y\n")
    assert "no problems" in repo.gz("audit", "main..", "--require-complete").out
    assert repo.git("status", "--short") == "?? scratch.sh"


def test_only_the_dependency_bots_in_the_history_are_exempt(repo):
    for name in ("dependabot[bot]", "pre-commit-ci[bot]", "Copilot", "claude[bot]"):
        repo.git(
            "commit", "--allow-empty", "-mBump", f"--author={name} <a@example.com>"
        )

    repo.init()

    exempt = config_of(repo)["exempt_authors"]
    assert exempt == ["dependabot[bot]", "pre-commit-ci[bot]"]
    repo.git("switch", "-qc", "bump")
    repo.write("package.json", "{}")
    assert "exempt" in passes(repo, env={"GIT_AUTHOR_NAME": "dependabot[bot]"})
    repo.git("commit", "-mBump", "--author=dependabot[bot] <a@example.com>")
    assert audit(repo, "main..", "--require-complete") == ([], ["exempt-author"])


@pytest.mark.parametrize(
    ("has_remote", "flags", "ledger"),
    [
        (True, (), ".gzkit/ledger/OBPI-0.1.0-01-login.jsonl"),
        (True, ("--no-team",), ".gzkit/ledger.jsonl"),
        (False, (), ".gzkit/ledger.jsonl"),
    ],
)
def test_the_ledger_is_a_folder_where_there_is_a_remote(
    repo, has_remote, flags, ledger
):
    if has_remote:
        repo.git("remote", "add", "origin", repo.root)

    repo.init(*flags).start()

    assert "pipeline-started" in (repo / ledger).read_text()
    for name in ("linguist-generated", "gitlab-generated"):
        marked = repo.git("check-attr", name, "--", ledger, CONFIG).splitlines()
        assert [line.endswith("unspecified") for line in marked] == [False, True]


def test_a_project_that_exists_keeps_its_layout(either):
    either.git("remote", "add", "origin", either.root)
    before = config_of(either)
    either.gz("init", "--no-git-hooks", "--upgrade")
    assert config_of(either) == before
    said = either.gz("init", "--no-git-hooks", "--no-team", code=None).err
    assert ("a folder already" in said) == ("ledger" in before)


@pytest.mark.parametrize(
    "flags", [("--team",), ("--host", "codex"), ("--shared",), ("inner",)], ids=" ".join
)
@pytest.mark.parametrize("is_at_work", [False, True], ids=["idle", "at work"])
@pytest.mark.quick_cases("at work---team")
def test_what_a_later_init_prints_commits_its_changes(repo, flags, is_at_work):
    commit_as_told(repo, repo.gz("init").out)
    repo.write("inner/a.md", "")
    repo.write("scratch.py", "")
    if is_at_work:
        repo.start()
        repo.write("src/app.py", "x = 2\n")

    commit_as_told(repo, repo.gz("init", *flags).out)

    left = repo.git("status", "--short", "-uall", "--", ":!.gzkit/ledger*", ":!docs")
    expected = ["M src/app.py"] * is_at_work + ["?? inner/a.md", "?? scratch.py"]
    assert left.splitlines() == expected
    assert repo.gate("src/app.py") == ("pass" if is_at_work else "deny")
    assert audit(repo, "HEAD", "--require-complete")[0] == []


@pytest.mark.full
def test_it_does_under_a_runner_whose_config_changes_with_ours(project):
    project.write(".pre-commit-config.yaml", "repos: []\n")
    project.gz("done", "-m", "Use pre-commit", stdin="y\n")
    project.run("pre-commit", "install")

    commit_as_told(project, project.gz("init", "--upgrade", "--team").out)

    assert project.git("status", "--short") == ""
    assert audit(project, "HEAD", "--require-complete") == ([], ["config"])


def test_a_project_inside_another_answers_for_its_own_files(project):
    project.write("inner/a.py", "")
    project.gz("done", "-m", "Add it", stdin="y\n")
    said = project.gz("init", "--no-git-hooks", ".", cwd="inner").out
    commit_as_told(project, said, cwd="inner")

    project.write("inner/a.py", "x = 2\n")
    project.gz("done", "-m", "Change it", stdin="y\n", cwd="inner")

    assert audit(project, "HEAD", "--require-complete") == ([], [])
