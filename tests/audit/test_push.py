"""Work in progress may go to a branch, but an agent may not push it to a trunk."""

import pytest

from tests.audit.support import attested, configure
from tests.support import AGENT


@pytest.fixture
def remote(project, tmp_path):
    project.git("init", "-q", "--bare", tmp_path / "remote")
    project.git("remote", "add", "origin", tmp_path / "remote")
    project.git("push", "-q", "origin", "main")
    project.git_hook("pre-push", 'pipeline-audit.py "$@"')
    return project


def commit_failed_work(project):
    obpi_id = project.start(verify=["test ! -e src/broken"])
    project.write("src/broken", "")
    project.gz("verify", code=1)
    project.commit()
    return obpi_id


def push(project, ref="main", **options):
    return project.run("git", "push", "origin", f"HEAD:refs/heads/{ref}", **options).err


@pytest.mark.parametrize("how", ["at once", "by way of a branch", "after an abort"])
def test_an_agent_is_refused_and_a_human_is_warned(remote, how):
    commit_failed_work(remote)
    if how == "by way of a branch":
        assert "no problems." in push(remote, "feature", env=AGENT)
    if how == "after an abort":
        remote.gz("abort")
        remote.commit()

    assert "attested to a trunk: src/broken" in push(remote, env=AGENT, code=1)
    assert "warning: This takes work that nobody has attested" in push(remote)


def test_the_refusal_ends_with_what_makes_the_push_pass(remote):
    obpi_id = commit_failed_work(remote)
    assert f"\n  gz done {obpi_id}\n" in push(remote, env=AGENT, code=1)
    remote.git("mv", "src/broken", "src/fixed")
    remote.gz("done", stdin="y\n")
    assert "no problems." in push(remote, env=AGENT)


def test_attested_work_passes_before_its_run_is_completed(remote):
    attested(remote, {"src/app.py": "x = 2\n"})
    remote.commit()
    assert "no problems." in push(remote, env=AGENT)


def test_the_trunk_is_the_one_that_git_is_told_of(remote):
    remote.git("config", "gzhooks.trunk", "release")
    commit_failed_work(remote)
    push(remote, "release", env=AGENT, code=1)
    push(remote, "main", env=AGENT)


def test_a_gate_that_only_warns_only_warns(remote):
    configure(remote, gate='"warn"')
    push(remote)
    commit_failed_work(remote)
    assert "warning" in push(remote, env=AGENT)
