"""A project's whole life beside each real hook manager, and beside none.

The user's own hook writes a line each time that it runs. The same commands in a twin
repository, which gzhooks never touches, say how many lines there should be.
"""

import pytest

from tests.support import AGENT, BIN, Repo, npm_install

COUNT = 'echo {stage} >> "$RUNS"'
# It also keeps what git told it of the push.
COUNT_PUSH = 'echo pre-push $(cut -d " " -f 3) >> "$RUNS"'


def plain(repo, _):
    def install(clone):
        for stage in ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"):
            clone.git_hook(stage, COUNT.format(stage=stage))
        clone.git_hook("pre-push", COUNT_PUSH)

    return install


def runner(repo, name):
    """Like `trailing-whitespace`, the hook would run at a push if it were asked to."""
    repo.write("count.sh", COUNT.format(stage="fixer"))
    repo.write(
        ".pre-commit-config.yaml",
        "# Ours.\nrepos:\n-   repo: local\n    hooks:\n"
        "    -   {id: fixer, name: fixer, entry: sh count.sh, language: system,\n"
        "         pass_filenames: false, always_run: true,\n"
        "         stages: [pre-commit, pre-push, post-checkout]}\n",
    )

    def install(clone):
        clone.git_hook("pre-push", COUNT_PUSH)
        clone.run(BIN / name, "install")

    return install


def lefthook(repo, _):
    config = f"pre-commit:\n  jobs:\n    - run: {COUNT.format(stage='job')}\n"
    for stage in ("prepare-commit-msg", "pre-push"):
        command = COUNT.format(stage=stage)
        config += f"{stage}:\n  commands:\n    count:\n      run: {command}\n"
    repo.write("lefthook.yml", config)

    def install(clone):
        clone.git_hook("commit-msg", COUNT.format(stage="commit-msg"))
        clone.run(BIN / "lefthook", "install")

    return install


def husky(repo, program):
    repo.write(".husky/pre-commit", COUNT.format(stage="pre-commit") + "\nexit 0")
    repo.write(".husky/pre-push", COUNT_PUSH + "\n")
    return lambda clone: clone.run(program)


@pytest.fixture(scope="session")
def real_husky(tmp_path_factory):
    return npm_install(tmp_path_factory.mktemp("husky"), "husky@9") / "husky"


MANAGERS = {
    "our own git hooks": plain,
    "pre-commit": runner,
    "prek": runner,
    "lefthook": lefthook,
    "husky": husky,
}


class Team:
    def __init__(self, repo, name, program, folder):
        self.name, self._folder = name, folder
        self._install = MANAGERS[name](repo, program)
        repo.commit("Add our hooks")
        self.me = self.clone("me", self._remote(repo, "remote"))
        self.twin = self.clone("twin", self._remote(repo, "twins-remote"))

    def _remote(self, repo, name):
        repo.git("clone", "-q", "--bare", ".", self._folder / name)
        return Repo(self._folder / name)

    def clone(self, name, remote=None):
        clone = (remote or Repo(self._folder / "remote")).clone(self._folder / name)
        self._install(clone)
        return clone

    def runs(self, action):
        """What the user's hooks wrote meanwhile."""
        log = self._folder / "runs"
        log.write_text("")
        action()
        return log.read_text().splitlines()

    def assert_as_without_us(self, action, instead=None):
        expected = self.runs(lambda: (instead or action)(self.twin))
        assert self.runs(lambda: action(self.me)) == expected
        return expected


def slow(name):
    return pytest.param(name, marks=pytest.mark.full)


@pytest.fixture(
    params=["our own git hooks", "pre-commit", slow("prek"), "lefthook", slow("husky")]
)
def team(request, repo, tmp_path, monkeypatch):
    monkeypatch.setenv("RUNS", str(tmp_path / "runs"))
    program = name = request.param
    if name == "husky":
        program = request.getfixturevalue("real_husky")
    return Team(repo, name, program, tmp_path)


def contents(repo):
    """Every file but git's data and the ledger's folder, with its mode."""
    paths = [path for path in repo.root.rglob("*") if path.is_file()]
    kept = (".git/hooks", ".git/config")
    names = {path: path.relative_to(repo.root).as_posix() for path in paths}
    return {
        name: (path.read_bytes(), path.stat().st_mode)
        for path, name in names.items()
        if name.startswith(kept) or not name.startswith((".git/", ".gzkit/", "docs/"))
    }


def edit_and_commit(text, path="README.md"):
    def action(repo):
        repo.write(path, text)
        repo.commit("Edit")

    return action


def push(repo):
    return repo.run("git", "push", "origin", "main").text


def switch(repo):
    assert repo.run("git", "switch", "-qC", "side").text == ""
    repo.git("switch", "-q", "main")


@pytest.mark.quick_cases("pre-commit")
def test_a_projects_life(team, bare_path):
    me, same = team.me, team.assert_as_without_us
    before = contents(me)

    said = me.gz("init").out
    assert f"Through {team.name}: pre-commit" in said
    assert "WARNING" not in said
    assert same(edit_and_commit("One\n"))
    assert team.runs(lambda: me.gz("doctor")) == []
    assert "A trial commit was checked" in me.gz("doctor").out
    if team.name == "lefthook":
        me.run("lefthook", "install")

    # A commit that no run covers is refused, and our checks speak once.
    me.write("src/app.py", "x = 2\n")
    said = me.run("git", "commit", "-am", "Work", code=1).text
    assert said.count("no run is active: src/app.py") == 1

    obpi_id = me.start()
    same(lambda _: me.gz("done", stdin="y\n"), instead=edit_and_commit("Two\n"))
    assert me.git("log", "-1", "--format=%B") == f"Login\n\nOBPI: {obpi_id}"
    assert same(push)
    assert same(switch) == []

    # A push is audited, though the bad branch is not its first, nor checked out.
    me.git("switch", "-qc", "bad")
    me.write("src/app.py", "x = 3\n")
    me.git("commit", "--no-verify", "-qam", "Skipped")
    me.git("switch", "-q", "main")
    said = me.run("git", "push", "origin", "side", "bad", code=1, env=AGENT).text
    assert "1 problem" in said

    assert_someone_without_gzhooks_can_work(team, {"PATH": bare_path})

    joined = team.clone("joined")
    assert joined.gz("init").out.startswith("Joined")
    joined.write("src/app.py", "x = 4\n")
    joined.run("git", "commit", "-am", "Work", code=1)
    assert joined.git("status", "--short") == "M src/app.py"

    me.git("branch", "-D", "side", "bad")
    me.gz("uninstall")
    edited = {"README.md": None, "src/app.py": None}
    assert contents(me) | edited == before | edited
    same(edit_and_commit("x = 5\n", "src/app.py"))
    same(push)


def assert_someone_without_gzhooks_can_work(team, env):
    stranger = team.clone("stranger")
    stranger.write("src/app.py", "x = 'by a stranger'\n")
    said = []
    ran = team.runs(
        lambda: said.append(stranger.run("git", "commit", "-am", "Work", env=env).text)
    )
    assert ran == team.runs(lambda: edit_and_commit("Three\n")(team.twin))
    # With no manager, nothing of ours is in a clone at all.
    lines = 0 if team.name == "our own git hooks" else 1
    assert said[0].count("uv tool install") == lines
    pushed = stranger.run("git", "push", "origin", "HEAD:stranger", env=env).text
    assert "uv tool install" not in pushed
    if team.name in ("pre-commit", "prek"):
        stranger.run(BIN / team.name, "run", "--all-files", env=env)
    stranger.gz("audit", "origin/main..HEAD", code=1)
