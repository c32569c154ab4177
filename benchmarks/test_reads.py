"""The three steps of a read, in process."""

import functools
import json
import shutil
import statistics
import sys
from pathlib import Path

import pytest

from benchmarks.ledgers import fill, fill_folder, other_row
from gzhooks.ledger.fold import fold
from gzhooks.markers.index import load_index
from gzhooks.markers.read import read_state
from gzhooks.pipeline.commands import Block
from gzhooks.pipeline.events import encode
from gzhooks.project.config import load_project
from tests.chains import Chain
from tests.support import Repo

SIZES = (3_000, 100_000, 1_000_000)


@pytest.fixture(scope="module")
def project_of(tmp_path_factory):
    """Gives the project of a size, which is made when a test first asks for it."""
    folder = tmp_path_factory.mktemp("ledgers")

    @functools.cache
    def make(size):
        repo = Repo.create(folder / str(size))
        if size == "folder":
            return fill_folder(repo.init("--team"), 5_000)
        return fill(repo.init(), size)

    yield make
    shutil.rmtree(folder)


def warm_read(project):
    root = str(project.root)
    read_state(root)
    assert len(load_index(root).runs) == 1
    return lambda: read_state(root)


def stream(project):
    def through_json_loads():
        with open(project / ".gzkit/ledger.jsonl", encoding="utf-8") as ledger:
            for line in ledger:
                json.loads(line)

    return through_json_loads


@pytest.mark.parametrize("size", [*SIZES, "folder"])
@pytest.mark.quick_cases("3000", "100000")
def test_a_checked_marker_read(project_of, size, race, ratio, budget):
    marker = Path(project_of(size) / ".claude/plans/.pipeline-active.json")
    times = race(
        warm_read(project_of(size)), 5_000, plain=lambda: json.loads(marker.read_text())
    )
    name = "5,000 files" if size == "folder" else f"{size:,} rows"
    median = f"median {statistics.median(times['subject']) * 1e6:.0f} us"
    budget(
        f"marker read, {name}, against json.loads",
        ratio(times["subject"], times["plain"]),
        at_most=2,
        detail=median,
    )
    budget(
        f"marker read, {name}, p99",
        statistics.quantiles(times["subject"], n=100)[98] * 1e3,
        at_most=1,
        unit=" ms",
    )


@pytest.mark.full
def test_a_marker_read_is_the_same_at_every_size(project_of, race, budget):
    first, *others = (warm_read(project_of(size)) for size in SIZES)
    medians = [
        statistics.median(times)
        for times in race(first, 5_000, medium=others[0], large=others[1]).values()
    ]
    budget(
        "marker read, slowest size against fastest",
        max(medians) / min(medians),
        at_most=1.2,
    )


def test_a_full_fallback(project_of, race, ratio, budget):
    project = project_of(100_000)

    def from_nothing():
        project.forget()
        assert len(read_state(str(project.root)).runs) == 1

    times = race(from_nothing, 15, stream=stream(project))
    median = f"median {statistics.median(times['subject']) * 1e3:.0f} ms"
    budget(
        "full fallback, 100,000 rows, speed-up",
        ratio(times["stream"], times["subject"]),
        at_least=4,
        detail=median,
    )


@pytest.mark.parametrize("kind", ["another tool's row", "an event"])
@pytest.mark.quick_cases("an event")
def test_a_fallback_after_one_appended_row(project_of, kind, race, ratio, budget):
    project = project_of(100_000)
    (history,) = fold(load_project(str(project.root))).histories.values()
    chain = Chain(
        obpi_id=history.obpi.id, events=[entry.event for entry in history.path]
    )
    read_state(str(project.root))
    new = [
        encode(chain.then(Block(f"{len(chain.events)}")).events[-1]) for _ in range(15)
    ]
    rows = iter(new if kind == "an event" else [other_row(1)] * 15)

    def after_a_row():
        with (project / ".gzkit/ledger.jsonl").open("ab") as ledger:
            ledger.write(next(rows))
        read_state(str(project.root))

    times = race(after_a_row, 15, stream=stream(project))
    median = f"median {statistics.median(times['subject']) * 1e3:.0f} ms"
    budget(
        f"fallback after {kind}, speed-up",
        ratio(times["stream"], times["subject"]),
        at_least=12,
        detail=median,
    )


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.full
def test_the_memory_of_a_full_fallback(project_of, budget):
    project = project_of(1_000_000)
    project.forget()
    # Not ru_maxrss, which a child inherits from this process.
    program = (
        "import os; from gzhooks.markers.read import read_state; "
        "assert read_state(os.getcwd()).runs;"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    kilobytes = int(project.run(sys.executable, "-c", program).out)
    budget(
        "full fallback, 1,000,000 rows, peak memory",
        kilobytes * 1024 / 1e6,
        at_most=150,
        unit=" MB",
        noise=1,
    )
