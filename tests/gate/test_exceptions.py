"""With no run, a stray change can still be undone, and what git ignores be written."""

import pytest

from tests.support import Repo, judge_command

FILES = {
    **dict.fromkeys(
        ["src/a/f.py", "src/a/i.py", "src/gone.py", "src/b/same.py"], "1\n"
    ),
    **dict.fromkeys(["README.md", "docs/guide.md", "tests/tracked.log"], "Old\n"),
    ".gzkit/hooks.toml": 'guarded = ["src/**", "tests/**"]\n',
}


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    """`other` is the commit before HEAD, and `current` is HEAD."""
    repo = Repo.create(tmp_path_factory.mktemp("idle") / "project", FILES)
    repo.git("branch", "other")
    for path in ("src/a/f.py", "src/c/added.py", "docs/guide.md"):
        repo.write(path, "2\n")
    (repo / "src/gone.py").unlink()
    repo.commit()
    repo.git("checkout", "-q", "other")
    repo.git("checkout", "-q", "-b", "current", "@{-1}")
    repo.write(".git/info/exclude", "*.log\nbuild/\n")
    for path in ("src/staged.py", "src/a/[i].py", "src/meant.py", "src/stray.py"):
        repo.write(path, "1\n")
    repo.git("--literal-pathspecs", "add", "src/staged.py", "src/a/[i].py")
    repo.git("add", "--intent-to-add", "src/meant.py")
    (repo / "src/b/same.py").unlink()
    (repo / "tests/link.log").symlink_to("../src/a/f.py")
    return repo


def verdict_on(repo, command):
    return judge_command(command.replace("ROOT", str(repo.root)), str(repo.root))


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("git checkout HEAD~1 -- src/a/f.py", "src/a/f.py"),
        ("git checkout -q other README.md src/a/f.py", "src/a/f.py"),
        ("git checkout - -- src/a/f.py", "src/a/f.py"),
        ("git checkout other -- src/gone.py", "src/gone.py"),
        ("git checkout other -- .", "src/a/f.py"),
        ("git checkout other -- '*f.py'", "src/a/f.py"),
        ("git checkout other -- src ':!src/a'", "src/gone.py"),
        ("git checkout --no-overlay other -- src/c", "src/c/added.py"),
        ("cd docs && git checkout other -- ../src/a", "src/a/f.py"),
        ("git -C docs checkout other :/src/a", "src/a/f.py"),
        ("git fetch && git checkout origin/new -- docs src/a/f.py", "src/a/f.py"),
        ("git restore --source other src/a/f.py", "src/a/f.py"),
        ("git restore --sou=HEAD^ -- ROOT/src/a/f.py", "src/a/f.py"),
        ("git restore -SWs other src/a", "src/a/f.py"),
        ("git restore src/c -sother", "src/c/added.py"),
        ("git --literal-pathspecs restore -s other src/a", "src/a/f.py"),
        ("git rm -f -- src/staged.py src/a/f.py", "src/a/f.py"),
        ("git rm -f -- 'src/a/[f].py'", "src/a/f.py"),
        ("rm src/staged.py", "src/staged.py"),
        ("echo a > tests/tracked.log", "tests/tracked.log"),
        ("echo a > tests/link.log", "src/a/f.py"),
        ("echo a | tee tests/out.log tests/out.txt", "tests/out.txt"),
        ("mv src/a/f.py src/a/f.log", "src/a/f.py"),
    ],
)
def test_any_other_change_is_refused(idle, command, path):
    verdict = verdict_on(idle, command)

    assert verdict.action == "deny"
    assert verdict.reason.startswith(f"{path} is guarded")


@pytest.mark.parametrize("git", ["git", "git -C ROOT", "git --literal-pathspecs"])
@pytest.mark.parametrize(
    "arguments",
    [
        "restore --source=HEAD --staged --worktree -- src/a/f.py",
        "restore -- src/a/f.py",
        "restore -s current src/a/f.py",
        "checkout -- src/a/f.py",
        "checkout -- src/a/f.py src/a/i.py",
        "checkout src/a/f.py src/a/i.py",
        "checkout src/b/same.py src/a/f.py",
        "checkout --theirs src/a/f.py src/a/i.py",
        "checkout HEAD -- src/a/f.py",
        "checkout @ src",
        "checkout current -- src/a/f.py .gzkit/hooks.toml",
        "clean -f -- src/stray.py",
        "rm -f -- src/staged.py src/meant.py",
    ],
)
def test_a_stray_change_can_be_undone(idle, git, arguments):
    assert verdict_on(idle, f"{git} {arguments}") is None


@pytest.mark.parametrize(
    "command",
    [
        "git checkout other",
        "git checkout other --",
        "git checkout -b src other",
        "git checkout other -- docs README.md",
        "git checkout other -- src/b src/c",
        "git checkout other -- . ':!src'",
        'git checkout "$REVISION" -- src/a/f.py',
        'git checkout other -- "$FILE"',
        "git restore --overlay -s other src/c",
        "git restore --staged -s other src/a/f.py",
        "git --work-tree=/tmp/old checkout other -- src",
        "GIT_WORK_TREE=/tmp/old git checkout other -- src",
        "git --literal-pathspecs rm -f -- 'src/a/[i].py'",
        "GIT_LITERAL_PATHSPECS=1 git rm -f -- 'src/a/[i].py'",
    ],
)
def test_git_passes_where_it_changes_no_closed_file(idle, command):
    assert verdict_on(idle, command) is None


@pytest.mark.parametrize(
    "command",
    [
        "cd tests && pytest > out.log",
        "pytest 2>&1 | tee -a 'tests/:a b.log'",
        "mkdir src/build && cp README.md src/build",
        "ln -s ../README.md src/new.log",
    ],
)
def test_a_write_to_what_git_ignores_passes(idle, command):
    assert verdict_on(idle, command) is None


@pytest.mark.parametrize("change", ["echo a >", "rm", "git rm -f"])
@pytest.mark.parametrize(
    ("path", "action"),
    [
        (".claude/settings.local.json", "ask"),
        (".gzkit/ledger.jsonl", "deny"),
        (".gzkit/cache/a", "deny"),
    ],
)
def test_our_own_files_have_no_excuse(tmp_path, change, path, action):
    repo = Repo.create(tmp_path / "all", {".gzkit/hooks.toml": 'guarded = ["**"]\n'})
    repo.write(".git/info/exclude", f"{path}\n")
    repo.write(path, "")
    if change.startswith("git"):
        repo.git("add", "--force", path)

    assert verdict_on(repo, f"{change} {path}").action == action


def test_without_git_a_refusal_stands(idle, monkeypatch):
    monkeypatch.setenv("PATH", "")

    assert verdict_on(idle, "pytest > tests/out.log").action == "deny"
