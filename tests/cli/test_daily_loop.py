"""A day's tasks, typed at a terminal, in a project with formatters and pre-commit."""

import pytest

from tests.audit.support import audit
from tests.conftest import copy_of
from tests.support import AGENT, Repo, write_call
from tests.terminal import at_a_terminal, without_escapes

GREET = "src/greet.py"
FUNCTIONS = "\n\n".join(f"def f{n}():\n    return {n}\n" for n in range(8))
FILES = {
    GREET: f'"""Helo."""\n\n\n{FUNCTIONS}',
    "src/untidy.py": "untouched=1\n",
    "pyproject.toml": "[tool.ruff.format]\n",
    "deps.lock": "",
    ".gitignore": ".ruff_cache/\n",
    ".pre-commit-config.yaml": """\
repos:
- repo: local
  hooks:
  - {id: format, name: format, language: system, entry: ruff format, types: [python]}
""",
}
LOCKED = "! grep -q 'import json' src/greet.py || grep -q json deps.lock"


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("loop") / "project", FILES)
    repo.gz("init", "--team")
    repo.commit("Set up gzhooks")
    repo.git("switch", "-qc", "pr")
    return repo.root


@pytest.fixture
def pr(template, tmp_path):
    return copy_of(template, tmp_path / "project")


def edit(repo, old, new, path=GREET):
    repo.write(path, (repo / path).read_text().replace(old, new))


def agent_works(repo, title="Add a feature", old="return 7", new="return 7+1", **more):
    obpi_id = repo.start(title, "src/**", env=AGENT, **more)
    assert repo.judge(GREET) == "pass"
    edit(repo, old, new)
    return obpi_id


def passes_the_audit(repo, exceptions=()):
    assert repo.git("status", "--short") == ""
    assert audit(repo, "main..HEAD", "--require-complete") == ([], list(exceptions))


def test_a_feature_that_also_changes_a_lock_file(pr, tmp_path):
    new = "import json\n\n    return json.dumps( 7 )"
    agent_works(pr, new=new, verify=[LOCKED])
    pr.write("deps.lock", "json\n")
    assert "\n  gz allow deps.lock\n" in pr.gz("verify", env=AGENT).out

    screen = without_escapes(at_a_terminal(pr, "done", keys="ady").out)

    assert "\n+json\n" in screen
    assert "\n+    return json.dumps(7)\n" in screen
    assert pr.subjects("main..") == ["Add a feature"]
    assert pr.git("diff", "main", "--", "src/untidy.py") == ""
    passes_the_audit(pr)
    pr.clone(tmp_path / "fresh").run("sh", "-c", f"ruff check -q && {{ {LOCKED}; }}")


def test_a_typo_by_hand(pr):
    edit(pr, "Helo", "Hello")

    at_a_terminal(pr, "done", "-m", "Fix a typo", keys="y")

    assert pr.subjects("main..") == ["Fix a typo"]
    passes_the_audit(pr)


def test_a_review_comment_that_the_agent_fixes(pr):
    agent_works(pr)
    pr.gz("done", stdin="y\n")
    pr.write("deps.lock", "by hand\n")
    pr.gz("done", "-m", "A fix in between", stdin="y\n")
    assert "`gz reopen`" in pr.hook(write_call(pr / GREET)).err
    pr.gz("reopen", env=AGENT)
    edit(pr, "return 0", "return None")
    pr.gz("verify", env=AGENT)
    changes = [line for line in pr.gz("diff").out.splitlines() if line[1:2] == " "]
    assert [line for line in changes if line[0] in "+-"] == [
        "-    return 0",
        "+    return None",
    ]

    screen = without_escapes(at_a_terminal(pr, "done", keys="y").out)

    assert "1 file changed in scope: +1 -1" in screen
    assert pr.subjects("main..")[2:] == ["Add a feature"]
    passes_the_audit(pr)


def test_a_clean_rebase_over_the_same_file(pr):
    agent_works(pr)
    pr.gz("done", stdin="y\n")
    pr.git("switch", "-q", "main")
    edit(pr, "Helo", "Hello")
    pr.gz("done", "-m", "Fix a typo", stdin="y\n")
    pr.git("switch", "-q", "pr")

    pr.git("rebase", "main")

    assert pr.subjects("main..") == ["Add a feature"]
    passes_the_audit(pr, ["carried"])


def test_two_agents_in_two_worktrees(pr):
    worktrees = {}
    for name in ("one", "two"):
        worktree = pr.worktree(f".claude/worktrees/{name}")
        worktrees[agent_works(worktree, f"Feature {name}")] = worktree
        worktree.gz("verify", env=AGENT)
    assert list(worktrees) == ["OBPI-0.1.0-01-feature-one", "OBPI-0.1.0-02-feature-two"]

    screen = without_escapes(at_a_terminal(pr, "state").out)
    for name in ("feature-one", "feature-two"):
        assert f"\n{name}  ceremony" in screen
        at_a_terminal(pr, "done", name, keys="y")

    for worktree in worktrees.values():
        assert len(worktree.subjects("main..")) == 1
        passes_the_audit(worktree)
    assert pr.subjects("main..") == []
