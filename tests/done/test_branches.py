"""Plain `gz done` on a branch that someone else pushed."""

import pytest

from tests.audit.support import audit
from tests.support import AGENT, stages

CLOUD = AGENT | {"GIT_AUTHOR_EMAIL": "cloud@example.com"}
COMPLETE = "--require-complete"


def pushed_run(repo, name, path="src/app.py", *, new_branch=True):
    if new_branch:
        repo.git("switch", "-qc", name)
    obpi_id = repo.start(name, env=CLOUD)
    repo.write(path, f"{name}\n")
    repo.gz("verify", env=CLOUD)
    repo.commit(name)
    return obpi_id


def checked_out(repo, tmp_path, branch):
    repo.git("switch", "-q", "main")
    clone = repo.clone(tmp_path / "reviewer", who="two")
    clone.git("switch", "-q", branch)
    return clone


@pytest.mark.parametrize("flags", [[], ["--base", "main"]], ids=["plain", "base"])
@pytest.mark.quick_cases("file-plain", "folder-base")
def test_it_takes_the_branchs_run_whoevers_it_is(either, tmp_path, flags):
    obpi_id = pushed_run(either, "cloud")
    clone = checked_out(either, tmp_path, "cloud")

    assert clone.gz("diff", "--json").json["obpi_id"] == obpi_id
    assert clone.gz("flags", "--json").json == {"flags": []}
    assert clone.gz("done", *flags, "--json", stdin="y\n").json["obpi_id"] == obpi_id

    assert audit(clone, "main..cloud", COMPLETE) == ([], [])
    assert stages(clone) == {}


def test_the_branchs_run_can_be_sent_back_with_no_id(project, tmp_path):
    obpi_id = pushed_run(project, "cloud")
    clone = checked_out(project, tmp_path, "cloud")

    clone.gz("reject", "-m", "Not yet")

    assert stages(clone) == {obpi_id: "implement"}


def test_an_agent_cannot_finish_it(project, tmp_path):
    pushed_run(project, "cloud")
    clone = checked_out(project, tmp_path, "cloud")

    assert clone.refusal("done", env=AGENT)["code"] == "HUMAN_REQUIRED"


def test_a_run_that_the_trunk_has_is_not_the_branchs(project, tmp_path):
    merged = pushed_run(project, "approved", new_branch=False)
    obpi_id = pushed_run(project, "cloud")
    clone = checked_out(project, tmp_path, "cloud")

    assert clone.gz("done", "--json", stdin="y\n").json["obpi_id"] == obpi_id
    assert merged in clone.refusal("done")["message"]


def test_the_branchs_run_comes_before_ones_own_that_was_merged(project):
    project.start("Mine")
    project.write("src/mine.py", "mine\n")
    project.gz("verify")
    project.commit()
    obpi_id = pushed_run(project, "cloud")

    assert project.gz("done", "--json", stdin="y\n").json["obpi_id"] == obpi_id


def test_of_two_runs_at_work_on_the_branch_one_must_be_named(project):
    project.git("switch", "-qc", "shared")
    for name in ("first", "second"):
        project.start(name, env={"GIT_AUTHOR_EMAIL": f"{name}@example.com"})

    assert project.refusal("done")["code"] == "AMBIGUOUS_ID"


@pytest.mark.parametrize(
    ("subjects", "flags", "title"),
    [
        (["Fix `x` for $HOME"], [], "Fix `x` for $HOME"),
        (["Add a login", "Fix a typo"], [], "Add a login (and 1 more commit)"),
        (["wip"], ["-m", "Add a login"], "Add a login"),
    ],
)
def test_with_no_run_it_takes_the_commits_under_their_subject(
    project, subjects, flags, title
):
    pushed_run(project, "approved", new_branch=False)
    project.git("switch", "-qc", "outsider")
    project.commit("Initial plan")
    for subject in subjects:
        project.write("src/app.py", f"# {subject}\n")
        project.commit(f"{subject}\n\nA body.")

    project.gz("done", *flags, stdin="y\n")

    report = project.gz("report", "main..HEAD", "--json").json
    completed = [run for run in report["runs"] if run["outcome"] == "completed"]
    assert ([run["title"] for run in completed], report["problems"]) == ([title], [])
    assert project.subjects("HEAD~..") == [title]


@pytest.mark.parametrize("is_paused", [False, True])
def test_a_base_does_not_take_a_teammates_run_that_is_not_verified(project, is_paused):
    project.git("switch", "-qc", "shared")
    theirs = project.start("Theirs", "tests/**", env=CLOUD)
    if is_paused:
        project.gz("pause", env=CLOUD)
    project.write("src/app.py", "mine\n")
    project.commit("Mine")

    project.gz("done", "--base", "main", stdin="y\n")

    assert stages(project) == {theirs: "implement"}
    assert audit(project, "main..", COMPLETE)[0] == []
