"""A signal at any step of `gz done` costs no work that `git commit` would keep.

The repository has staged, partly staged and unstaged work outside the run. Its hooks,
under the real pre-commit or lint-staged, hide that work, format one of its files,
and then wait for the signal. A twin gets the same signal during a plain `git commit`.
"""

import itertools
import json
import os
import shutil
import signal
import subprocess
import time

import pytest

from tests.audit.support import audit, passes
from tests.conftest import copy_of
from tests.support import BIN, Repo, eventually, npm_install

OURS = "src/a/f.py"
OUTSIDE = ("staged", "partly", "unstaged", "formatted", "deleted", "new")
SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
# A runner fails once a hook has changed a file, so later steps go without this.
FORMAT = """\
[ "$STOP_AT" = pre-commit ] || exit 0
sed -i.old s/^untidy/tidy/ src/b/formatted.py && rm src/b/formatted.py.old
"""
# The step that `$STOP_AT` names waits here, until the test has sent its signal.
PAUSE = """\
[ "$1" = "$STOP_AT" ] || exit 0
touch ../reached
until [ -e ../sent ]; do sleep 0.05; done
"""
HOOK_STEPS = ("pre-commit", "commit-msg", "post-commit")


def numbered(first="1", last="9"):
    return f"{first}\n2\n3\n4\n5\n6\n7\n8\n{last}\n"


def with_pre_commit(repo, tools):
    def hook(name, entry, stage):
        fixed = {"language": "system", "always_run": True, "pass_filenames": False}
        return {"id": name, "name": name, "entry": entry, "stages": [stage], **fixed}

    hooks = [hook("format", "sh format", "pre-commit")]
    hooks += [hook(stage, f"sh pause {stage}", stage) for stage in HOOK_STEPS]
    config = {"repos": [{"repo": "local", "hooks": hooks}]}
    repo.write(".pre-commit-config.yaml", json.dumps(config))
    repo.commit()
    repo.run("pre-commit", "install", *(f"-t{stage}" for stage in HOOK_STEPS))


def with_lint_staged(repo, tools):
    program = npm_install(tools, "lint-staged@16") / "lint-staged"
    config = {"*.py": ["sh format", "sh pause pre-commit"]}
    repo.write(".lintstagedrc.json", json.dumps(config))
    # Without this, it takes a git from the folder that holds node, and not from PATH.
    git = f'#!/bin/sh\nexec {shutil.which("git")} "$@"\n'
    repo.write("node_modules/.bin/git", git).chmod(0o755)
    # It finds its stash by reading git's log.
    repo.git("config", "i18n.logOutputEncoding", "UTF-8")
    repo.commit()
    repo.git_hook("pre-commit", f"{program} --hide-unstaged")
    for stage in HOOK_STEPS[1:]:
        repo.git_hook(stage, f"sh pause {stage}")


RUNNERS = {"pre-commit": with_pre_commit, "lint-staged": with_lint_staged}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """Gives the repository for a runner, which is made once."""
    made = {}

    def for_runner(runner):
        if runner not in made:
            folder = tmp_path_factory.mktemp(runner)
            files = {f"src/b/{name}.py": numbered() for name in OUTSIDE[:-1]}
            files |= {"src/b/formatted.py": numbered("untidy"), OURS: numbered()}
            files |= {"format": FORMAT, "pause": PAUSE}
            repo = Repo.create(folder / "project", files).init()
            RUNNERS[runner](repo, folder / "tools")
            repo.git("switch", "-qc", "work")
            repo.start("Login", "src/a/**", verify=["sh pause check"])
            add_work(repo)
            made[runner] = repo.root
        return made[runner]

    return for_runner


def add_work(repo):
    for name in ("staged", "partly", "new"):
        repo.write(f"src/b/{name}.py", numbered("staged"))
    (repo / "src/b/deleted.py").unlink()
    repo.git("add", "src/b")
    repo.write("src/b/partly.py", numbered("staged", "unstaged"))
    repo.write("src/b/unstaged.py", numbered("unstaged"))
    repo.write("src/b/formatted.py", numbered("mine"))
    repo.write(OURS, numbered("ours"))


def on_disk(repo):
    files = {name: repo / f"src/b/{name}.py" for name in OUTSIDE}
    return {name: file.exists() and file.read_text() for name, file in files.items()}


def staged(repo):
    return repo.git("ls-files", "--stage", "src/b")


def begin(repo, *argv, env):
    """Start a command as a terminal would: in its own group, ignoring no signal."""

    def take_signals():
        for number in SIGNALS:
            signal.signal(number, signal.SIG_DFL)

    with open(repo / "../output", "wb") as output:
        return subprocess.Popen(
            argv,
            cwd=repo.root,
            env=os.environ | env,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
            preexec_fn=take_signals,
        )


def output(repo):
    return (repo / "../output").read_text()


def finish(process):
    """The exit code, once the command and all that it started have ended."""

    def has_ended():
        listing = subprocess.check_output(["ps", "-e", "-o", "pgid=,stat="], text=True)
        rows = map(str.split, listing.splitlines())
        return not any(
            int(pgid) == process.pid and "Z" not in stat for pgid, stat in rows
        )

    code = process.wait(60)
    process.stdin.close()
    eventually(has_ended)
    return code


def interrupt(repo, argv, step, number, send):
    process = begin(repo, *argv, env={"STOP_AT": step})
    if step == "question":
        eventually(lambda: output(repo).endswith("/N] "))
    else:
        process.stdin.write(b"y\n")
        process.stdin.flush()
        eventually((repo / "../reached").exists)
    send(process.pid, number)
    time.sleep(0.3)
    (repo / "../sent").touch()
    return finish(process)


def is_finished(repo):
    """Whether running it again completes the run, and leaves the index right."""
    shutil.rmtree(repo / ".git/hooks")
    repo.gz("done", "login", stdin="y\n")
    assert repo.git("status", "--short", "--", ":!src/b") == ""
    return audit(repo, "main..", "--require-complete") == ([], [])


@pytest.mark.parametrize("send", [os.killpg, os.kill], ids=["group", "alone"])
@pytest.mark.parametrize("number", SIGNALS, ids=lambda number: number.name)
@pytest.mark.parametrize("step", ["check", "question", *HOOK_STEPS, "attested"])
@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.quick_cases("pre-commit-pre-commit-SIGINT-group")
def test_other_work_ends_up_as_under_git_commit(
    template, tmp_path, runner, step, number, send
):
    repo, twin = (
        copy_of(template(runner), tmp_path / name / "project") for name in "ab"
    )
    work, index = on_disk(repo), staged(repo)
    if step == "attested":
        # The hooks are then asked with no question to follow.
        repo.gz("verify")
        repo.attest("login")
        step = "pre-commit"
    under_git = work
    if step in HOOK_STEPS:
        twin.git("add", OURS)
        interrupt(twin, ["git", "commit", "-mWork"], step, number, send)
        under_git = on_disk(twin)

    code = interrupt(repo, [BIN / "gz", "done"], step, number, send)

    assert code == 130, output(repo)
    # After the other signals, git commit may leave work in the runner's patch or stash.
    assert on_disk(repo) == work, output(repo)
    assert under_git == work or number != signal.SIGINT or send is os.kill
    assert staged(repo) == index
    assert is_finished(repo)


# Counts the git commands that `gz` itself starts, and signals before the one asked for.
GIT = """\
#!/bin/sh
if [ -z "$INSIDE" ]; then
  call=1
  until mkdir "$CALLS$call" 2>/dev/null; do call=$((call + 1)); done
  [ $call -ne "$SIGNAL_AT" ] || kill -s "$SIGNAL" 0
fi
INSIDE=1 exec {git} "$@"
"""


def signalled_at_each_git_call(source, tmp_path, number):
    """For each git command, a repository in which `gz done` was stopped just there."""
    wrapper = Repo(tmp_path).write("bin/git", GIT.format(git=shutil.which("git")))
    wrapper.chmod(0o755)
    for call in itertools.count(1):
        repo = copy_of(source, tmp_path / str(call) / "project")
        env = {
            "PATH": f"{wrapper.parent}:{os.environ['PATH']}",
            "CALLS": str(repo / "../calls"),
            "SIGNAL_AT": str(call),
            "SIGNAL": number.name.removeprefix("SIG"),
        }
        process = begin(repo, BIN / "gz", "done", env=env)
        process.stdin.write(b"y\n")
        process.stdin.flush()
        code = finish(process)
        if not (repo / f"../calls{call}").exists():
            assert (code, call > 15) == (0, True), output(repo)
            return
        yield repo, code


@pytest.mark.full
@pytest.mark.parametrize("number", SIGNALS, ids=lambda number: number.name)
@pytest.mark.parametrize("runner", RUNNERS)
def test_a_signal_at_each_git_command_loses_nothing(template, tmp_path, runner, number):
    source = Repo(template(runner))
    work, index = on_disk(source), staged(source)

    for repo, code in signalled_at_each_git_call(source.root, tmp_path, number):
        assert code == 130, output(repo)
        assert (on_disk(repo), staged(repo)) == (work, index), output(repo)
        assert is_finished(repo)


@pytest.mark.quick_cases()
def test_after_a_kill_at_each_git_command_other_commits_go_on(any_commits, tmp_path):
    any_commits.git("switch", "-qc", "work")
    any_commits.start("Login")
    any_commits.write("src/app.py", "x = 2\n")

    kills = signalled_at_each_git_call(any_commits.root, tmp_path, signal.SIGKILL)
    for repo, _ in kills:
        repo.write("notes.md", "")
        passes(repo, add=["notes.md"])
        repo.git("commit", "-qm", "Other work")
        assert is_finished(repo)


def test_a_signal_that_is_ignored_stays_ignored(project):
    project.start(verify=["kill -HUP $PPID"])
    project.run("nohup", BIN / "gz", "done", stdin="y\n")
    assert project.state() == {}


def test_an_edit_made_during_a_hook_that_hides_nothing_is_kept(project):
    project.start()
    project.write("README.md", "Before\n")
    project.git_hook("pre-commit", "echo During >README.md; kill -TERM 0")

    assert finish(begin(project, BIN / "gz", "done", env={})) == 130

    assert (project / "README.md").read_text() == "During\n"
