"""Commands against the number of finished runs."""

import itertools
import shutil
import statistics
import time

import pytest

from benchmarks.old_projects import (
    BLAMED,
    BLAMED_RUNS,
    OldProject,
    blamed_line,
    finish_a_run,
    run_id,
)
from benchmarks.report import seconds
from tests.support import AGENT, Repo

# By layout, few runs and ten times as many. One file's history grows quadratically.
SIZES = {"folder": (500, 5_000), "file": (150, 1_500)}


@pytest.fixture(scope="module")
def made():
    """The projects that a test has needed so far, which take minutes to make."""
    return {}


@pytest.fixture
def old(made, tmp_path_factory):
    def project_with(runs, layout="folder"):
        if (runs, layout) not in made:
            root = tmp_path_factory.mktemp("old") / "project"
            made[runs, layout] = OldProject(root, runs, layout)
        return made[runs, layout]

    return project_with


@pytest.fixture
def at_work(old, tmp_path):
    """Copies with 5,000 runs and with 50, each on a branch and with our git hooks."""

    def copy(runs):
        root = shutil.copytree(old(runs).project.root, tmp_path / str(runs))
        project = Repo(root)
        project.gz("init")
        project.git("switch", "-qc", "work")
        project.git("status")  # The copies have new stats, which git must note once.
        return project

    return copy(5_000), copy(50)


def compare(budget, ratio, name, many, few, at_most):
    detail = f"{seconds(many)} against {seconds(few)}"
    budget(name, ratio(many, few), at_most=at_most, detail=detail)


def test_a_task(at_work, race, ratio, budget):
    numbers = itertools.count()

    def task(project):
        def run():
            project.git("branch", "-f", "main")
            finish_a_run(project, f"Task {next(numbers)}", project.spawn)

        return run

    many, few = at_work
    times = race(task(many), 21, few=task(few))

    assert many.gz("audit", "main..work", "--require-complete", "--json").json == {
        "commits": 1,
        "problems": [],
        "exceptions": [],
    }
    name = "gz start, verify and done, 5,000 finished runs over 50"
    compare(budget, ratio, name, times["subject"], times["few"], 2)


def test_a_commit(at_work, ratio, budget):
    """It changes a guarded file and the ledger, so every hook of ours has work."""
    ids = [project.start("Login", env=AGENT) for project in at_work]

    def commit(project, obpi_id, number):
        project.write("src/login.py", f"x = {number}\n")
        project.gz("reopen" if number % 2 else "verify")
        project.git("add", "-A")
        started = time.perf_counter()
        project.git("commit", "-qm", "Work")
        taken = time.perf_counter() - started
        assert project.git("log", "-1", "--format=%B").endswith(f"OBPI: {obpi_id}")
        return taken

    rounds = [list(map(commit, at_work, ids, [each] * 2)) for each in range(25)]

    at_work[0].write("outside.py", "")
    at_work[0].git("add", "-A")
    assert "outside.py" in at_work[0].run("git", "commit", "-m", "Work", code=1).err
    name = "git commit with our hooks, 5,000 finished runs over 50"
    compare(budget, ratio, name, *zip(*rounds, strict=True), 2)


def recent_runs(old):
    runs = old.project.spawn("log", "--json").json["runs"]
    assert [run["commit"] for run in runs] == old.commits[:-21:-1]


def an_old_run(old):
    (run,) = old.project.spawn("log", run_id(3), "--json").json["runs"]
    assert run["commit"] == old.commits[3]


def doctor(old):
    assert f"{7 * old.runs:,} events, all valid" in old.project.spawn("doctor").out


@pytest.mark.parametrize("layout", SIZES)
@pytest.mark.parametrize(
    ("name", "command"),
    [("gz log", recent_runs), ("gz log ID", an_old_run), ("gz doctor", doctor)],
)
def test_ten_times_the_runs(old, race, ratio, budget, layout, name, command):
    few, many = (old(runs, layout) for runs in SIZES[layout])

    times = race(lambda: command(many), 9, few=lambda: command(few))

    most = 2 if (command, layout) == (recent_runs, "folder") else 12
    name = f"{name}, {many.runs:,} runs over {few.runs}, ledger {layout}"
    compare(budget, ratio, name, times["subject"], times["few"], most)


def test_blame(old, race, budget):
    many = old(5_000)
    project, apart = many.project, many.runs // BLAMED_RUNS
    runs = {blamed_line(turn) + 1: turn * apart for turn in range(BLAMED_RUNS)}
    answers = []

    def gits():
        assert project.git("blame", BLAMED).count(") work ") == BLAMED_RUNS

    times = race(
        lambda: answers.append(project.spawn("blame", BLAMED, "--json")),
        21,
        git=gits,
        start_up=lambda: project.spawn("blame", "--help"),
    )

    for answer in answers:
        attested = [
            each for each in answer.json["lines"] if each["status"] == "attested"
        ]
        assert [(each["line"], each["commit"], each["runs"]) for each in attested] == [
            (line, many.commits[run], [run_id(run)]) for line, run in runs.items()
        ]
    rounds = zip(times["subject"], times["start_up"], times["git"], strict=True)
    figure = statistics.median((ours - start) / git for ours, start, git in rounds)
    detail = (
        f"{seconds(times['subject'])} against {seconds(times['git'])}, "
        f"with {seconds(times['start_up'])} of start-up"
    )
    name = "gz blame of a file that 50 runs of 5,000 changed, less start-up, over git's"
    budget(name, figure, at_most=3, detail=detail)


def test_blame_of_a_file_with_an_unattested_line(old, tmp_path, race, ratio, figure):
    """That line sends it through the whole ledger, in search of a later attestation."""
    project = old(5_000).project.clone(tmp_path / "clone")
    project.write(BLAMED, "sneaked\n" + (project / BLAMED).read_text())
    project.commit()

    def ours():
        lines = project.spawn("blame", BLAMED, "--json").json["lines"]
        statuses = [line["status"] for line in lines]
        assert (statuses[0], statuses.count("attested")) == ("unattested", BLAMED_RUNS)

    times = race(ours, 9, git=lambda: project.git("blame", BLAMED))

    over_git = ratio(times["subject"], times["git"])
    name = "gz blame of that file with an unattested line, over git's"
    figure(name, f"{over_git:.1f}x {seconds(times['subject'])}")


def test_the_bytes_of_a_run(repo, figure):
    repo.init("--team")
    finish_a_run(repo, "Add login", repo.gz)

    (file,) = (repo / ".gzkit/ledger").iterdir()
    assert len(repo.events()) == 7
    figure("what a three-file run adds to the ledger", f"{file.stat().st_size:,} bytes")
