"""`single_commit`: the event that completes a run goes in the commit of its work."""

import signal
import subprocess

import pytest

from tests.audit.support import audit
from tests.support import BIN, stages


@pytest.fixture
def worked(either):
    either.base = either.git("rev-parse", "HEAD")
    either.id = either.start()
    either.write("src/app.py", "x = 2\n")
    return either


def once_attested(project, script):
    """Attest the run, and then install a pre-commit hook that nobody has asked yet."""
    project.gz("verify")
    project.attest(project.id)
    project.git_hook("pre-commit", script)


def is_finished(project, commits=1):
    assert project.git("status", "--short") == ""
    assert len(project.subjects(f"{project.base}..")) == commits
    assert project.gz("ledger", "validate", "--json").json["valid"]
    return audit(project, f"{project.base}..", "--require-complete") == ([], [])


def test_the_log_and_the_report_name_the_commit_that_the_event_cannot(worked):
    worked.gz("done", stdin="y\n")
    assert is_finished(worked)
    head = worked.git("rev-parse", "HEAD")
    worked.commit("Later")

    assert worked.events()[-1]["sync_commit"] is None
    assert f"completed in commit {head[:10]}" in worked.gz("log", worked.id).out
    for argv in (["log"], ["report", f"{worked.base}.."]):
        assert worked.gz(*argv, "--json").json["runs"][0]["commit"] == head


def test_from_sync_still_records_a_commits_id(worked):
    worked.gz("verify")
    worked.attest(worked.id)
    worked.advance(worked.id, "sync", "--commit")
    assert worked.events()[-1]["sync_commit"] == worked.git("rev-parse", "HEAD^")


def test_a_commit_that_fails_completes_nothing_and_the_attestation_stands(worked):
    once_attested(worked, "exit 1")
    worked.gz("done", "-m", "Typed once", stdin="y\n", code=1)
    assert stages(worked) == {worked.id: "sync"}
    assert "pipeline-completed" not in worked.git("diff", "--cached")

    worked.git_hook("pre-commit", "true")
    assert "Attest" not in worked.gz("done").text

    assert is_finished(worked)
    assert worked.subjects("HEAD^..") == ["Typed once"]


@pytest.mark.parametrize(
    "command", ["done", "obpi pipeline login --from=sync --commit"]
)
def test_a_kill_just_after_the_commit_is_made_good(worked, command):
    kill = "kill -9 $(ps -o ppid= -p $PPID)"
    once_head_has_moved = f'[ "$1" != committed ] || ! grep -q refs/heads || {kill}'
    worked.git_hook("reference-transaction", once_head_has_moved)
    worked.spawn("done", stdin="y\n", code=-9)
    assert stages(worked) == {worked.id: "sync"}

    worked.git_hook("reference-transaction", "true")
    worked.gz(*command.split())

    assert is_finished(worked)


def test_what_a_hook_alters_after_the_attestation_is_not_committed(worked):
    once_attested(worked, "echo 3 >src/app.py; git add src")
    said = worked.gz("done", stdin="y\n", code=1).err
    assert "A git hook changed attested files: src/app.py" in said
    assert worked.git("rev-parse", "HEAD") == worked.base
    assert stages(worked) == {worked.id: "sync"}


def test_what_a_hook_amends_into_the_commit_is_named_and_fails_the_audit(worked):
    amend = "echo 3 >src/app.py; git commit -q --amend --no-edit src"
    worked.git_hook("post-commit", f"grep -q 3 src/app.py || {{ {amend}; }}")
    assert "A git hook then moved HEAD" in worked.gz("done", stdin="y\n").err
    assert "NOT_ATTESTED" in audit(worked, f"{worked.base}..")[0]


def test_the_post_commit_hook_finds_nothing_uncommitted(worked, tmp_path):
    worked.git_hook("post-commit", f"git status --porcelain >{tmp_path}/status")
    worked.gz("done", stdin="y\n")
    assert (tmp_path / "status").read_text() == ""


def test_a_hook_that_stages_everything_costs_no_second_commit(worked):
    once_attested(worked, "git add -u")
    worked.gz("done", stdin="y\n")
    assert is_finished(worked)


@pytest.mark.parametrize("runner", ["pre-commit", "prek"])
def test_a_hook_runner_never_puts_the_completion_on_disk(worked, runner):
    hook = "{id: a, name: a, language: system, entry: sh look, always_run: true}"
    worked.write(
        ".pre-commit-config.yaml", f"repos: [{{repo: local, hooks: [{hook}]}}]"
    )
    worked.write("look", "! grep -r pipeline-completed .gzkit/ledger*")
    worked.run(BIN / runner, "install")
    worked.gz("allow", ".pre-commit-config.yaml", "look")
    # An unstaged change makes the runner check out all that is staged.
    worked.write("README.md", "Left out\n")

    worked.gz("done", stdin="y\n")

    assert worked.git("status", "--short") == "M README.md"
    assert worked.git("ls-files", "-v", ".gzkit").count("S ") == 0


def test_an_interrupt_during_the_hooks_completes_nothing(worked):
    once_attested(worked, "kill -INT 0")
    done = subprocess.run(
        [BIN / "gzhooks", "done"],
        cwd=worked.root,
        input=b"y\n",
        capture_output=True,
        start_new_session=True,
        # A test run in the background of a script ignores the signal, as would this.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert done.returncode == 130
    assert stages(worked) == {worked.id: "sync"}
    assert "pipeline-completed" not in worked.git("diff", "--cached")
    assert worked.gz("state").out.endswith(f"  gz done {worked.id}\n")


def test_the_commit_reverts_cleanly_and_the_revert_is_listed(worked):
    worked.gz("done", stdin="y\n")
    made = worked.git("rev-parse", "HEAD")
    if (worked / ".gzkit/ledger").exists():
        worked.write("tests/test_app.py", "")
        worked.gz("done", "-m", "Later work", stdin="y\n")
    before = worked.git("rev-parse", "HEAD")

    worked.git("revert", "--no-edit", made)

    assert audit(worked, f"{before}..", "--require-complete") == ([], ["revert"])
    worked.gz("state", "--repair")
    assert worked.git("status", "--short") == ""


def test_init_writes_the_key_only_in_a_new_config(project):
    config = project / ".gzkit/hooks.toml"
    assert config.read_text().endswith("\nsingle_commit = true\n")
    config.write_text('guarded = ["src"]\n')
    project.gz("init", "--no-git-hooks", "--team")
    assert "single_commit" not in config.read_text()
