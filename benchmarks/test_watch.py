"""The watch's process as registered, after a command."""

import statistics
import sys
import time

import pytest

from benchmarks.baselines import IMPORT_MSGSPEC
from benchmarks.ledgers import fill
from benchmarks.report import milliseconds
from benchmarks.test_gate import process
from benchmarks.test_runs import source_file, with_files
from tests.watch.support import WATCH, Chat, after

pytestmark = pytest.mark.usefixtures("one_core")

# What each command changes, and whether the watch must then speak.
AFTERMATHS = {
    "nothing changed": (None, False),
    "an open file changed": ("src/auth/login.py", False),
    "a closed file changed": (source_file(0), True),
}


def test_after_a_command_that_only_reads(project, race, ratio, budget):
    def calls(number):
        return after(f"grep -rn 'word {number}' src | head", project.root)

    times = race(
        process(project, ["sh", "-c", WATCH], calls),
        200,
        python=process(project, [sys.executable, "-c", "pass"]),
    )
    budget(
        "watch, read-only command, against python -c pass",
        ratio(*times.values()),
        at_most=1.35,
        detail=milliseconds(times),
    )


@pytest.mark.parametrize("files", [1_000, 100_000])
def test_after_any_other_command(tmp_path, files, budget):
    project = with_files(tmp_path / "project", files)
    fill(project, 3_000)
    project.commit()
    chat = Chat(project).begin()
    msgspec = process(project, [sys.executable, "-c", IMPORT_MSGSPEC])
    status = process(project, ["git", "status"])

    for name, (path, is_reported) in AFTERMATHS.items():
        times = {"ours": [], "msgspec": [], "git status": []}
        for number in range(100 if files == 1_000 else 20):
            if path:
                project.write(path, f"round = {number}\n")
            times["git status"].append(timed(status)[0])
            times["msgspec"].append(timed(msgspec)[0])
            seconds, told = timed(chat.look)
            times["ours"].append(seconds)
            assert bool(told) == is_reported
        shares = [
            ours / (msgspec + 1.5 * status)
            for ours, msgspec, status in zip(*times.values(), strict=True)
        ]
        budget(
            f"watch, {files:,} files, {name}, against import msgspec + 1.5 git status",
            statistics.median(shares),
            at_most=1,
            detail=milliseconds(times),
        )


def timed(function):
    started = time.perf_counter()
    result = function()
    return time.perf_counter() - started, result
