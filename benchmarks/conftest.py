import os
import statistics
import sys
import time

import pytest

from tests.conftest import home, project, repo, shared_home, templates  # noqa: F401
from tests.quick_cases import pytest_pycollect_makeitem  # noqa: F401

# A budget is reported as missed as soon as it is, but fails the run only this far past
# it.
NOISE = 1.2
_report = []


@pytest.fixture
def one_core():
    """Hold the test and its children to one core.

    Processes started in turn tend to land on alternate cores, and one core may be
    slower for a while.
    """
    if sys.platform != "linux":
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    yield
    os.sched_setaffinity(0, cores)


@pytest.fixture
def race(benchmark):
    """Time a subject and its baselines turn about. Gives their seconds by name."""

    def run(subject, rounds, **baselines):
        times = {name: [] for name in baselines}

        def baselines_turn():
            for name, baseline in baselines.items():
                started = time.perf_counter()
                baseline()
                times[name].append(time.perf_counter() - started)

        benchmark.pedantic(subject, setup=baselines_turn, rounds=rounds)
        return {"subject": benchmark.stats.stats.data, **times}

    return run


@pytest.fixture
def budget():
    """Record a figure against its budget."""

    def check(
        name, value, *, at_most=None, at_least=None, unit="x", detail="", noise=NOISE
    ):
        over = value / at_most if at_most else at_least / value
        limit = f"<= {at_most}{unit}" if at_most else f">= {at_least}{unit}"
        verdict = "met" if over <= 1 else "MISSED"
        _report.append(f"{verdict:<7}{name}: {value:.2f}{unit} ({limit}) {detail}")
        assert over <= noise, _report[-1]

    return check


@pytest.fixture
def figure():
    """Record a figure that has no budget."""
    return lambda name, value: _report.append(f"{'':<7}{name}: {value}")


@pytest.fixture
def ratio():
    """The median of the round-by-round ratios, which cancels the machine's drift."""
    return lambda ours, theirs: statistics.median(
        a / b for a, b in zip(ours, theirs, strict=True)
    )


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("budgets")
    for line in _report:
        terminalreporter.line(line)
