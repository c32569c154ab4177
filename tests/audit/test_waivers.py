"""`waive_humans`: a human's own commit passes, with a waiver for just its edits."""

import pytest

from tests.audit.support import audit, configure, numbered
from tests.support import AGENT

COMPLETE = "--require-complete"


@pytest.fixture
def pr(project):
    project.write("src/app.py", numbered())
    project.commit("Longer\n\nOBPI-Waiver: set-up")
    configure(project, waive_humans="true")
    project.git_hook("pre-commit", "commit-gate.py")
    project.git_hook("prepare-commit-msg", 'pipeline-trailer.py "$@"')
    project.git("switch", "-qc", "pr")
    return project


def by_hand(repo, files, *flags):
    for path, text in files.items():
        repo.write(path, text)
    repo.git("add", "-A")
    repo.git("commit", *(flags or ["-m", "By hand"]))


def unhooked(repo, *argv):
    repo.git("-c", "core.hooksPath=/dev/null", *argv)


def squash(repo):
    message = repo.git("log", "--format=%B", "main..")
    repo.git("reset", "--soft", "main")
    unhooked(repo, "commit", "-m", message)


def unattested(repo):
    return [
        file["path"]
        for file in repo.gz("report", "main..", "--json").json["unattested"]
    ]


@pytest.mark.parametrize("count", [1, 9, 40])
def test_a_humans_commit_passes_and_is_listed(pr, count):
    by_hand(pr, {f"src/{number}.bin": b"\0" * number for number in range(count)})

    assert audit(pr, "main..", COMPLETE) == ([], ["waiver"])
    assert max(map(len, pr.git("log", "-1", "--format=%B").splitlines())) <= 100


def test_an_agent_gets_no_waiver_and_cannot_borrow_one(pr):
    by_hand(pr, {"src/a.py": ""})
    pr.write("src/app.py", "")
    pr.git("commit", "-am", "Mine", env=AGENT, code=1)
    borrow = ("commit", "-a", "--amend", "--no-edit", "--no-verify")
    assert "Only a human" in pr.run("git", *borrow, env=AGENT, code=1).err


def test_work_that_a_run_covers_is_not_waived(pr):
    pr.start("Login", "src/auth/**")
    by_hand(pr, {"src/auth/login.py": "", "src/typo.py": ""})

    assert audit(pr, "main..", COMPLETE) == (["NOT_COMPLETED"], ["waiver"])
    assert unattested(pr) == ["src/auth/login.py"]


@pytest.mark.parametrize("path", ["src/other.py", "src/app.py"])
def test_after_a_squash_the_waiver_covers_nothing_else(pr, path):
    by_hand(pr, {"src/app.py": numbered(line0="typo"), "src/mine.py": ""})
    pr.write(path, numbered(line0="typo", line19="sneaked"))
    pr.git("add", "-A")
    unhooked(pr, "commit", "-m", "Sneak")

    squash(pr)

    assert audit(pr, "main..", COMPLETE) == (["NO_RUN", "NOT_COMPLETED"], ["waiver"])
    assert unattested(pr) == [path]


def test_it_survives_a_rebase_an_amend_and_a_squash_with_attested_work(pr):
    by_hand(pr, {"src/app.py": numbered(line0="typo")})
    by_hand(pr, {"src/app.py": numbered(line0="fixed")}, "--amend", "--no-edit")
    pr.write("src/feature.py", "")
    pr.gz("done", "-m", "Feature", stdin="y\n")
    pr.git("switch", "-q", "main")
    by_hand(pr, {"src/app.py": numbered(line19="theirs")})

    pr.git("rebase", "main", "pr")
    assert audit(pr, "main..", COMPLETE) == ([], ["waiver"])
    squash(pr)
    assert audit(pr, "main..", COMPLETE) == ([], ["waiver"])


@pytest.mark.parametrize("files", [{}, {"src/app.py": "again\n", "src/new.py": ""}])
def test_an_amendment_with_a_new_message_is_waived_again(pr, files):
    by_hand(pr, {"src/app.py": numbered(line0="typo"), "src/mine.py": ""})
    by_hand(pr, files, "--amend", "-m", "Reworded")
    assert audit(pr, "main..", COMPLETE) == ([], ["waiver"])


def test_a_commit_in_the_same_second_covers_nothing_of_the_one_before(pr, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_DATE", "@1700000000 +0000")
    pr.write("src/app.py", numbered(line19="sneaked"))
    unhooked(pr, "commit", "-am", "Sneak")
    by_hand(pr, {"src/app.py": numbered(line0="typo", line19="sneaked")})
    squash(pr)
    assert unattested(pr) == ["src/app.py"]


def test_turning_it_on_is_listed(project):
    configure(project, waive_humans="true")
    assert (
        "waive_humans changes from false to true" in project.gz("audit", "HEAD^..").out
    )
