"""`gz done` against git's own commit, and commands against the size of the project."""

import itertools
import time

import pytest

from benchmarks.ledgers import completed_run
from benchmarks.report import seconds
from tests.audit.support import configure
from tests.support import Repo


def with_briefs(root, count):
    """Half of the briefs have had a run, and one run is active."""
    project = Repo.create(root).init("--team")
    for number in range(count - 1):
        obpi_id, lines = completed_run(number)
        brief = "# Work\n\n## Allowed Paths\n\n- `src/**`\n"
        project.write(f"docs/design/adr/obpis/{obpi_id}.md", brief)
        if number % 2:
            project.write(f".gzkit/ledger/{obpi_id}.jsonl", b"".join(lines))
    project.commit()
    return project, project.start()


@pytest.mark.parametrize("words", [("obpi", "log"), ("obpi", "pipeline")], ids=" ".join)
def test_a_command_given_an_id_grows_linearly(tmp_path, race, ratio, budget, words):
    def command(briefs):
        project, obpi_id = with_briefs(tmp_path / str(briefs), briefs)

        def run():
            assert obpi_id in project.spawn(*words, "0.1.0-01", "--json").out

        return run

    times = race(command(5_000), 9, few=command(500))

    name = f"gz {' '.join(words)} ID with 5,000 briefs over 500"
    detail = f"{seconds(times['subject'])} against {seconds(times['few'])}"
    budget(name, ratio(times["subject"], times["few"]), at_most=12, detail=detail)


def source_file(number):
    return f"src/part{number // 100}/file{number}.py"


def with_files(root, count):
    """A project with this many files, on a branch, and with no git hooks."""
    files = {source_file(number): f"x = {number}\n" for number in range(count)}
    project = Repo.create(root, files).init()
    project.git("gc", "-q")  # As a clone has them.
    project.git("switch", "-qc", "work")
    return project


class Rounds:
    """Times one step of each round, and leaves out the work that leads up to it."""

    def __init__(self, project):
        self.project, self.numbers = project, itertools.count()

    def edit(self, files):
        number = next(self.numbers)
        for each in range(files):
            self.project.write(source_file(each), f"x = {each}\nround = {number}\n")
        return number

    def finish(self, files, **options):
        """A pull request of its own: a branch from the trunk, with one run."""
        project = self.project
        project.git("branch", "-f", "main")
        project.start(f"Round {self.edit(files)}")
        started = time.perf_counter()
        shown = project.spawn("done", stdin="y\n", **options).out
        taken = time.perf_counter() - started
        assert f"\n{files:,} file" in shown
        assert project.git("status", "--porcelain") == ""
        return taken

    def commit(self, files):
        self.edit(files)
        started = time.perf_counter()
        self.project.git("add", "-A")
        self.project.git("commit", "-qm", "Work")
        return time.perf_counter() - started


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return Rounds(with_files(tmp_path_factory.mktemp("large") / "project", 100_000))


@pytest.mark.parametrize("single", ["true", "false"])
def test_done_with_one_file_changed_among_100_000(large, single, ratio, budget):
    configure(large.project, single_commit=single)

    ours, gits = zip(
        *((large.finish(1), large.commit(1)) for _ in range(21)), strict=True
    )

    name = f"gz done, one file changed among 100,000, single_commit = {single}"
    detail = f"{seconds(ours)} against {seconds(gits)}"
    budget(f"{name}, over git's commit", ratio(ours, gits), at_most=3, detail=detail)


@pytest.mark.parametrize("hooks", ["no git hooks", "our git hooks"])
@pytest.mark.parametrize("single", ["true", "false"])
def test_done_starts_few_git_processes(tmp_path, single, hooks, budget):
    """This counts those that git and our hooks start, and a look after a check."""
    rounds = Rounds(with_files(tmp_path / "project", 10))
    configure(rounds.project, single_commit=single, verify='["true"]')
    rounds.project.git("config", "maintenance.auto", "true")
    if hooks == "our git hooks":
        rounds.project.gz("init")
    trace = tmp_path / "trace"

    rounds.finish(1, env={"GIT_TRACE": str(trace)})

    processes = trace.read_text().count("built-in: git")
    assert processes > 0
    name = f"gz done, single_commit = {single}, {hooks}, git processes"
    budget(name, processes, at_most=20, unit="", noise=1)


def test_done_grows_linearly_with_the_changed_files(tmp_path, ratio, budget):
    many = Rounds(with_files(tmp_path / "many", 20_000))
    few = Rounds(with_files(tmp_path / "few", 2_000))

    long, short = zip(
        *((many.finish(20_000), few.finish(2_000)) for _ in range(5)), strict=True
    )

    detail = f"{seconds(long)} against {seconds(short)}"
    name = "gz done with 20,000 changed files over 2,000"
    budget(name, ratio(long, short), at_most=12, detail=detail)
