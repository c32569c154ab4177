"""What no human saw may go to a branch, but an agent may not push it to a trunk."""

import pytest

from tests.audit.support import (
    ADR,
    EXCEPTION_MODE,
    attested,
    close_by_itself,
    complete,
    configure,
)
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


def test_a_planned_gate_lets_a_free_edit_follow_an_attested_one(remote):
    configure(remote, gate='"planned"')
    push(remote)
    complete(remote, {"src/app.py": "x = 2\n"})
    remote.write("src/app.py", "x = 2\ny = 3\n")
    remote.commit()
    assert "no problems." in push(remote, env=AGENT)


def publish(project):
    """Push as a human, and give an attested fix that the remote has."""
    project.start("Fix")
    project.write("src/app.py", "x = 2\n")
    project.gz("done", stdin="y\n")
    push(project)


def commit_to_the_app(project, message, **options):
    project.write("src/app.py", "x = 3\n")
    project.git("commit", "-am", message, **options)


UNSEEN = {
    "revert": lambda repo: repo.git("revert", "--no-edit", "HEAD"),
    "waiver": lambda repo: commit_to_the_app(repo, "Fix\n\nOBPI-Waiver: it is down"),
    "exempt author": lambda repo: commit_to_the_app(
        repo, "Bump", env={"GIT_AUTHOR_NAME": "Bot"}
    ),
    "config": lambda repo: configure(repo, guarded="[]"),
    "exception mode": lambda repo: (repo.write(ADR, EXCEPTION_MODE), repo.commit()),
}


@pytest.mark.parametrize("make", UNSEEN.values(), ids=UNSEEN)
@pytest.mark.quick_cases("revert", "config")
def test_what_no_human_saw_may_go_to_a_branch_but_a_trunk_needs_a_human(remote, make):
    configure(remote, exempt_authors='["Bot"]')
    publish(remote)
    make(remote)

    push(remote, "feature", env=AGENT)
    said = push(remote, env=AGENT, code=1)

    assert "Only a human may push to a trunk" in said
    (command,) = [line for line in said.splitlines() if line.startswith("  git push")]
    assert "warning" not in remote.run("sh", "-c", command).err
    assert remote.git("rev-parse", "origin/main") == remote.git("rev-parse", "HEAD")


def test_a_file_that_no_run_covers_is_refused_even_if_a_branch_there_has_it(remote):
    remote.write(".github/workflows/ci.yml", "on: never\n")
    remote.commit()
    remote.git("push", "--no-verify", "origin", "HEAD:refs/heads/feature")

    assert "attested to a trunk: .github/" in push(remote, env=AGENT, code=1)


def test_an_agent_pushes_attested_work_markdown_and_what_an_adr_allows(remote):
    remote.write(ADR, EXCEPTION_MODE)
    remote.commit()
    push(remote)
    complete(remote, {"src/app.py": "x = 2\n"})
    close_by_itself(remote, {"src/more.py": ""})
    remote.write("README.md", "# Better\n")
    remote.commit()

    assert "self-closed" in push(remote, env=AGENT)


@pytest.mark.parametrize("refspec", ["+HEAD^:refs/heads/main", ":refs/heads/main"])
def test_an_agent_takes_no_commit_away_from_a_trunk(remote, refspec):
    publish(remote)
    push(remote, "feature", env=AGENT)

    said = remote.run("git", "push", "origin", refspec, env=AGENT, code=1).err

    assert "Only a human may take commits away from main" in said
    remote.git("push", "origin", refspec.replace("main", "feature"), env=AGENT)


@pytest.mark.parametrize("target", ["fork", "../fork"], ids=["remote", "url"])
@pytest.mark.parametrize("branch", ["feature", "main"])
@pytest.mark.quick_cases("feature-url", "main-remote")
def test_no_remotes_trunk_is_audited_again(remote, tmp_path, target, branch):
    remote.git("init", "-q", "--bare", tmp_path / "fork")
    remote.git("remote", "add", "fork", tmp_path / "fork")
    remote.git("push", "fork", "main")
    commit_to_the_app(remote, "A stranger's squash")
    remote.git("push", "--no-verify", "origin", "main")
    remote.git("switch", "-qc", "feature")
    complete(remote, {"src/more.py": ""})

    said = remote.run("git", "push", target, f"HEAD:{branch}", env=AGENT).err

    assert "Audited 2 commits: no problems." in said


def test_a_branch_is_judged_by_the_remote_trunks_rules(remote):
    remote.git("switch", "-qc", "feature")
    configure(remote, exempt_authors='["Dev One"]')
    commit_to_the_app(remote, "No run")

    assert "no run is active" in push(remote, "feature", code=1)


def test_a_branch_that_never_had_the_project_is_not_judged(remote):
    remote.git("switch", "-q", "--orphan", "gh-pages")
    remote.write("index.html", "")
    remote.git("add", "index.html")
    remote.git("commit", "-m", "Deploy")

    assert "no problems." in push(remote, "gh-pages", env=AGENT)


def test_a_mirror_gets_no_verified_file_once_its_run_has_ended(remote):
    remote.start()
    remote.write("src/.env", "TOKEN=hunter2\n")
    remote.gz("verify")
    remote.git("push", "--mirror", "origin")
    remote.gz("abort")

    remote.git("push", "--mirror", "origin")

    assert "refs/gzhooks" not in remote.git("ls-remote", "origin")


@pytest.mark.parametrize("holder", ["origin/develop", "copy/main"])
def test_another_trunk_or_remote_vouches_for_nothing(remote, tmp_path, holder):
    remote.git("init", "-q", "--bare", tmp_path / "copy")
    remote.git("remote", "add", "copy", tmp_path / "copy")
    commit_failed_work(remote)
    name, branch = holder.split("/")
    remote.git("push", name, f"HEAD:refs/heads/{branch}")

    assert "attested to a trunk: src/broken" in push(remote, env=AGENT, code=1)


@pytest.mark.parametrize("has_work", [False, True])
def test_an_agent_pushes_the_set_up_but_no_work_squashed_into_it(remote, has_work):
    remote.git("push", "--force", "origin", "HEAD^:main")
    if has_work:
        commit_failed_work(remote)
    remote.git("reset", "--soft", "origin/main")
    remote.commit("Squashed")

    said = push(remote, env=AGENT, code=int(has_work))

    assert ("or with it: src/broken." in said) == has_work


def test_a_branch_is_judged_by_the_trunk_that_it_left(remote):
    remote.git("switch", "-qc", "develop")
    configure(remote, guarded='["tests/**"]')
    push(remote, "develop")
    remote.git("switch", "-q", "main")
    later = {"GIT_COMMITTER_DATE": "@9999999999 +0000"}
    remote.git("commit", "--allow-empty", "-m", "Hotfix", env=later)
    push(remote)
    remote.git("switch", "-qc", "feature", "develop")
    commit_to_the_app(remote, "Free on develop")

    assert "no problems" in push(remote, "feature")
    assert "none covers" not in remote.refusal("done")["message"]
