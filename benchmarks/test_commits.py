"""What our git hooks add to a commit and to a checkout."""

import itertools
import shutil

import pytest

from benchmarks.ledgers import fill, other_row
from benchmarks.report import seconds
from gzhooks.install.managers.pre_commit import RunnerConfig
from tests.support import BIN, Repo

CONFIG = ".pre-commit-config.yaml"
NO_OP = (
    "repos:\n- repo: local\n  hooks:\n"
    "  - {id: no-op, name: no-op, entry: 'true', language: system}\n"
)


def stage_files(project, count):
    for number in range(count):
        project.write(f"src/auth/part{number // 50}/file{number}.py", f"x = {number}\n")
    project.git("add", "-A")


@pytest.mark.parametrize(("rows", "most"), [(3_000, 2), (100_000, 5)])
def test_the_two_checks_on_1000_staged_files(
    project, tmp_path, race, ratio, budget, rows, most
):
    """New events are staged, and each file is compared with its attested blob."""
    fill(project, rows).commit()
    stage_files(project, 1000)
    (obpi_id,) = project.state()
    project.advance(obpi_id, "verify")
    project.attest(obpi_id)
    project.git("add", "-A")
    (tmp_path / "ours.yaml").write_bytes(
        RunnerConfig(CONFIG, None).with_entry(None).data
    )
    (tmp_path / "no-op.yaml").write_text(NO_OP)

    def pre_commit(config):
        return lambda: project.run(
            BIN / "pre-commit", "run", "--config", tmp_path / config
        )

    said = pre_commit("ours.yaml")().out
    assert "Passed" in said
    assert "Not checked" not in said
    times = race(pre_commit("ours.yaml"), 15, no_op=pre_commit("no-op.yaml"))

    name = f"pre-commit with both checks over a no-op hook, {rows:,} rows"
    detail = f"{seconds(times['subject'])} against {seconds(times['no_op'])}"
    budget(name, ratio(times["subject"], times["no_op"]), at_most=most, detail=detail)


def test_git_processes_do_not_grow_with_the_staged_files(project, tmp_path, budget):
    project.start("Login", "src/auth/**")
    counts = []
    for files in (10, 1000):
        stage_files(project, files)
        trace = tmp_path / f"trace-{files}"
        project.run(BIN / "gzhooks-hook", "pre-commit", env={"GIT_TRACE": str(trace)})
        counts.append(trace.read_text().count("built-in: git"))

    detail = f"{counts[1]} against {counts[0]}"
    budget(
        "git processes for 1,000 files over 10",
        counts[1] / counts[0],
        at_most=1,
        detail=detail,
        noise=1,
    )
    assert counts[0] == counts[1]


@pytest.fixture
def twins(project, tmp_path):
    """Two repositories with 3,000 ledger rows and pre-commit. One has our hooks."""
    project.write(CONFIG, "repos: []\n")
    fill(project, 3_000).commit()
    project.run(BIN / "pre-commit", "install")
    without_us = Repo(shutil.copytree(project.root, tmp_path / "without-us"))
    without_us.write(CONFIG, NO_OP)
    assert "Through pre-commit: pre-commit" in project.gz("init", "--upgrade").out
    for each in (project, without_us):
        each.git("commit", "-qam", "Set the hooks up", "--no-verify")
    return project, without_us


def test_a_whole_commit(twins, race, ratio, budget):
    """It changes a guarded file and the ledger, so every hook of ours has work."""
    project, without_us = twins
    (obpi_id,) = project.state()
    numbers = itertools.count()

    def commit(repo):
        def run():
            number = next(numbers)
            repo.write("src/auth/login.py", f"x = {number}\n")
            with (repo / ".gzkit/ledger.jsonl").open("ab") as ledger:
                ledger.write(other_row(number))
            assert "Passed" in repo.run("git", "commit", "-qam", "Work").text

        repo.write("src/auth/login.py", "")
        repo.git("add", "-A")
        return run

    times = race(commit(project), 25, no_op=commit(without_us))

    assert project.git("log", "-1", "--format=%B").endswith(f"OBPI: {obpi_id}")
    project.write("src/app.py", "x = 'outside the scope'\n")
    project.run("git", "commit", "-am", "Work", code=1)
    name = "git commit with our hooks over one no-op hook, 3,000 rows"
    detail = f"{seconds(times['subject'])} against {seconds(times['no_op'])}"
    budget(name, ratio(times["subject"], times["no_op"]), at_most=2, detail=detail)


def test_a_checkout(twins, one_core, race, ratio, budget):
    def checkout(repo):
        repo.git("switch", "-qc", "other")
        repo.write("README.md", "Other\n")
        repo.commit()

        def there_and_back():
            for branch in ("main", "other"):
                assert repo.run("git", "checkout", "-q", branch).text == ""

        return there_and_back

    project, without_us = twins
    times = race(checkout(project), 200, without_us=checkout(without_us))

    detail = f"{seconds(times['subject'])} against {seconds(times['without_us'])}"
    figure = ratio(times["subject"], times["without_us"])
    budget("two checkouts with us over without", figure, at_most=1.1, detail=detail)
