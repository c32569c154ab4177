"""Counting tests from what real runners printed for small suites of known size.

In outputs/, only paths were changed. The one file named `not-captured` was written from
its runner's source. `dotnet test` ran a small adapter in place of a test framework.
"""

import time
from pathlib import Path

import pytest

from gzhooks.flags.summaries import read_counts
from gzhooks.pipeline.events import Counts

OUTPUTS = Path(__file__).parent / "outputs"
COUNTS = {
    "pytest-9.2-passing": Counts(3, 2),
    "pytest-9.2-quiet": Counts(3, 2),
    "pytest-9.2-verbose-colour": Counts(3, 2),
    "pytest-9.2-xdist": Counts(3, 2),
    # A teardown fails too, and a test prints two summaries.
    "pytest-9.2-failing": Counts(3, 2),
    "pytest-9.2-quiet-failing": Counts(3, 2),
    "pytest-9.2-reruns": Counts(2, 3),
    "pytest-9.2-filtered": Counts(1, 4),
    "pytest-9.2-all-deselected": Counts(0, 5),
    "pytest-9.2-none": Counts(0, 0),
    "pytest-9.2-collection-error": Counts(0, 0),
    "pytest-9.2-subtests": Counts(3, 0),
    "pytest-9.2-subtests-failing": Counts(3, 0),
    # The test that fails runs pytest on three more.
    "pytest-9.2-nested": Counts(2, 0),
    "tox-4.71-two-environments": Counts(6, 4),
    "unittest-3.11-passing": Counts(3, 2),
    "unittest-3.11-failing": Counts(3, 2),
    "unittest-3.11-filtered": Counts(1, 0),
    "unittest-3.11-none": Counts(0, 0),
    "unittest-3.11-quoting": Counts(2, 0),
    "jest-30.5-passing": Counts(4, 2),
    "jest-30.5-failing": Counts(4, 2),
    "jest-30.5-filtered-colour": Counts(1, 5),
    "jest-30.5-none": Counts(0, 0),
    "jest-30.5-broken": Counts(0, 0),
    "vitest-4.1-passing": Counts(3, 3),
    "vitest-4.1-failing": Counts(3, 3),
    "vitest-4.1-filtered": Counts(1, 5),
    "vitest-4.1-none": Counts(0, 0),
    "mocha-12.0-passing": Counts(3, 2),
    # With retries, and a hook that fails too.
    "mocha-12.0-failing": Counts(3, 2),
    "mocha-12.0-filtered": Counts(1, 0),
    "mocha-12.0-none": Counts(0, 0),
    "node-20-tap-passing": Counts(3, 2),
    "node-20-tap-failing": Counts(3, 2),
    "node-20-tap-filtered": Counts(1, 4),
    "node-20-tap-teardown": Counts(3, 2),
    "node-24-spec-passing": Counts(3, 2),
    "node-24-spec-failing": Counts(3, 2),
    "node-24-spec-filtered": Counts(1, 0),
    # Three ran, but the failed hook is listed twice. Too low does no harm.
    "node-24-spec-teardown": Counts(2, 2),
    "playwright-1.66-passing": Counts(4, 2),
    "playwright-1.66-line": Counts(4, 2),
    "playwright-1.66-failing": Counts(4, 2),
    "playwright-1.66-filtered": Counts(1, 0),
    "playwright-1.66-none": Counts(0, 0),
    "bun-1.3-passing": Counts(3, 2),
    "bun-1.3-failing": Counts(3, 2),
    "bun-1.3-teardown": Counts(3, 2),
    "bun-1.3-filtered": Counts(1, 4),
    "bun-1.3-none": Counts(0, 5),
    "pnpm-10.34-four-runners": Counts(12, 9),
    "turbo-2.11-four-runners": Counts(12, 9),
    # Subtests count, and so do their parents.
    "go-1.26-verbose": Counts(6, 2),
    "go-1.26-verbose-cached": Counts(6, 2),
    "go-1.26-verbose-failing": Counts(6, 2),
    "go-1.26-verbose-filtered": Counts(1, 0),
    "go-1.26-verbose-none": Counts(0, 0),
    "go-1.26-json": Counts(5, 2),
    "go-1.26-json-failing": Counts(5, 2),
    "go-1.26-json-none": Counts(0, 0),
    "go-1.26-plain": None,
    "go-1.26-plain-failing": None,
    "cargo-1.95-passing": Counts(4, 1),
    # The test that fails prints a summary.
    "cargo-1.95-failing": Counts(4, 1),
    "cargo-1.95-filtered": Counts(1, 3),
    "nextest-0.9-passing": Counts(3, 1),
    # With retries, each of which quotes cargo's summary.
    "nextest-0.9-failing": Counts(3, 1),
    "nextest-0.9-stopped": Counts(2, 1),
    "nextest-0.9-filtered": Counts(1, 3),
    "nextest-0.9-none": Counts(0, 4),
    "surefire-2.22-passing": Counts(3, 1),
    # With retries.
    "surefire-2.22-failing": Counts(3, 1),
    "surefire-2.22-class-teardown": Counts(3, 1),
    "surefire-2.22-filtered": Counts(1, 0),
    "surefire-2.22-skipped": Counts(0, 0),
    "surefire-2.22-quiet-failing": None,
    "junit-console-1.9-passing": Counts(3, 1),
    "junit-console-1.9-failing": Counts(3, 1),
    "junit-console-1.9-filtered": Counts(1, 0),
    "minitest-5.17-passing": Counts(3, 1),
    "minitest-5.17-failing": Counts(3, 1),
    "minitest-5.17-filtered": Counts(1, 0),
    "test-unit-3.5-passing": Counts(3, 2),
    "test-unit-3.5-failing": Counts(3, 2),
    "test-unit-3.5-filtered": Counts(1, 0),
    "rspec-3.12-passing": Counts(3, 2),
    "rspec-3.12-failing": Counts(3, 2),
    "rspec-3.12-filtered": Counts(1, 0),
    "rspec-3.12-broken": Counts(0, 0),
    "dotnet-10.0-passing": Counts(3, 1),
    "dotnet-10.0-failing": Counts(3, 1),
    "dotnet-10.0-verbose-failing": Counts(3, 1),
    "dotnet-10.0-filtered": Counts(1, 0),
    "dotnet-10.0-none": Counts(0, 0),
    "dotnet-testing-platform-not-captured": Counts(3, 1),
}
PASSING = [name for name in COUNTS if name.endswith("-passing")]


def output_of(name):
    return (OUTPUTS / f"{name}.out").read_text(encoding="utf-8")


def test_every_output_has_its_counts():
    assert {path.stem for path in OUTPUTS.iterdir()} == set(COUNTS)


@pytest.mark.parametrize("name", COUNTS)
def test_a_runners_output_gives_the_size_of_its_suite(name):
    assert read_counts(output_of(name)) == COUNTS[name]


@pytest.mark.parametrize("prefix", ["", "packages/api test:unit: ", "@shop/api:test: "])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_prefixes_and_line_endings_change_nothing(prefix, ending):
    for name, counts in COUNTS.items():
        if "four-runners" not in name:  # Those have prefixes already.
            lines = output_of(name).split("\n")
            output = ending.join(prefix + line for line in lines)
            assert read_counts(output) == counts, name


def test_summaries_add_up_and_no_runner_counts_anothers():
    output = "\n".join(output_of(name) for name in PASSING)
    ran = sum(COUNTS[name].ran for name in PASSING)
    skipped = sum(COUNTS[name].skipped for name in PASSING)
    assert read_counts(output * 2) == Counts(ran * 2, skipped * 2)


def test_runs_before_and_after_a_failed_one_still_count():
    passing = output_of("pytest-9.2-passing")
    output = passing + output_of("pytest-9.2-failing") + passing
    assert read_counts(output) == Counts(9, 6)


def test_a_failed_run_that_a_failed_test_quotes_does_not_count():
    output = output_of("pytest-9.2-failing").replace("40 passed", "40 failed")
    assert read_counts(output) == Counts(3, 2)


@pytest.mark.parametrize(
    "output",
    [
        "",
        "All checks passed!\n",
        "Success: no issues found in 12 source files\n",
        "12 files already formatted in 0.31s\n",
        "AssertionError: 3 passed in 0.12s\n",
        "    3 passed in 0.12s\n",
        "5 tests collected in 0.01s\n",
        "3 tests completed, 1 failed\n",  # Gradle
        f"{'9' * 5000} passed in 0.12s\n",
    ],
    ids=lambda output: output[:30],
)
def test_other_output_has_no_counts(output):
    assert read_counts(output) is None


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        ("", " "),
        ("", "1"),
        ("", "="),
        ("", "a:b"),
        ("", "1 passed, "),
        ("", "= FAILURES =\n"),
        ("", "1 failed in 0.1s\n"),
        ("[ERROR] ", "A."),
        ("not ok 1 - ", ".js"),
    ],
)
def test_repetitive_output_takes_no_quadratic_time(start, repeated):
    every_runner = "\n".join(output_of(name) for name in PASSING)
    output = f"{every_runner}\n{start}{repeated * (500_000 // len(repeated))}"
    started = time.process_time()
    read_counts(output)
    assert time.process_time() - started < 3
