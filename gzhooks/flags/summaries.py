"""Reads how many tests a check ran from the summaries in its output.

A count that is too high makes the next honest run look as if it had lost tests. So
where the output of a failed run is unclear, we count low.

Gradle, `mvn -q` and plain `go test` give no counts: they print none when tests pass.
"""

import re
from typing import NamedTuple

from gzhooks.pipeline.events import Counts
from gzhooks.text import without_colours

_NEVER = "(?!)"


class _TestRunner(NamedTuple):
    """How a test runner reports. All but `sign` are patterns, where %d is a number."""

    # Plain text that is in its output. Without it, the patterns are not even compiled.
    sign: str
    # The start of each line of its summary. Most runners indent what they only quote.
    summary: str
    # The numbers to add up in those lines. A match without a number counts as one.
    ran: str = "%d (?:passed|failed|xpassed|flaky)"
    skipped: str = "%d (?:skipped|deselected|xfailed|pending|todo|expected fail)"
    ran_includes_skipped: bool = False
    # A line for a failure that it counts as one more test, such as a teardown's.
    extra_failure: str = _NEVER
    # It quotes failed tests' output from this heading up to this kind of summary.
    failures_heading: str = _NEVER
    failed_summary: str = _NEVER


_RUNNERS = {
    "pytest": _TestRunner(
        sign=" in ",
        summary=r"(?:=+ )?(?:no tests ran|%d (?:x?passed|x?failed|skipped|deselected"
        r"|errors?|warnings?)(?:, %d [a-z ]{1,40}){0,20}) in %d\.%d ?s",
        extra_failure="SUBFAILED",
        failures_heading="=+ (?:FAILURES|ERRORS) =",
        failed_summary=r"(?:=+ )?(?:\d.* )?%d (?:failed|error).* in ",
    ),
    "unittest": _TestRunner(
        sign="Ran ",
        summary=r"Ran %d tests? in %d\.%ds$|(?:OK|FAILED|NO TESTS RAN) \(.{1,200}\)$",
        ran="Ran %d",
        skipped="(?:skipped|expected failures)=%d",
        ran_includes_skipped=True,
        failures_heading="(?:={70}|Stdout:|Stderr:)$",
        failed_summary="Ran .*\nFAILED",
    ),
    "jest": _TestRunner(sign="Tests:  ", summary="Tests: {7}.{0,200}%d total$"),
    "vitest": _TestRunner(
        sign="  Tests  ", summary=r" +Tests  (?:no tests|%d .{1,200})$"
    ),
    "mocha": _TestRunner(
        sign=" passing (",
        summary=r"  %d (?:passing \(\w+\)|failing|pending)$",
        ran="%d (?:passing|failing)",
        extra_failure=r' +(?:%d\) )?"(?:before|after) (?:all|each)" hook.*:$',
    ),
    "node --test": _TestRunner(
        sign=" duration_ms ",
        summary=r"[#\N{INFORMATION SOURCE}] (?:pass|fail|cancelled|skipped|todo) %d$",
        ran="(?:pass|fail|cancelled) %d",
        skipped="(?:skipped|todo) %d",
        extra_failure=r"(?:not ok %d -|✖) \S+\.[cm]?[jt]s(?:$| \()",
    ),
    "playwright": _TestRunner(
        sign=" worker", summary=r"  %d (?:passed \([\w.]+\)|failed|flaky|skipped)$"
    ),
    "bun": _TestRunner(
        sign="bun test v",
        summary=" +%d (?:pass|fail|skip|todo|filtered out)$"
        "|error: regex .* matched 0 tests.*|The following filters did not match",
        ran="%d (?:pass|fail)",
        skipped=r"%d (?:skip|todo|filtered out|tests?\))",
        extra_failure=r"\(fail\) .*\(unnamed\)",
    ),
    "go test -v": _TestRunner(
        sign="=== RUN ",
        summary="=== RUN | *--- SKIP: ",
        ran="RUN",
        skipped="SKIP",
        ran_includes_skipped=True,
    ),
    "go test -json": _TestRunner(
        sign='"Action":"',
        summary=r'{(?:"Time":"[^"\n]*",)?"Action":"(?:run"|skip",.*"Test":'
        r'|output",.*"testing: warning: no tests to run)',
        ran='"run"',
        skipped='"skip",',
        ran_includes_skipped=True,
    ),
    "cargo test": _TestRunner(
        sign="test result: ",
        summary=r"test result: (?:ok|FAILED)\. %d passed; .{1,200}",
        skipped="%d (?:ignored|filtered out)",
        failures_heading="failures:$",
        failed_summary="test result: FAILED",
    ),
    "cargo nextest": _TestRunner(
        sign=" Summary [",
        summary=r" +Summary \[[ \d.]+s\] [\d/]+ tests? run: .{1,200}",
        failures_heading=" +Starting %d tests? across ",
        failed_summary=r" +Summary .*\d (?:failed|timed out)",
    ),
    "maven": _TestRunner(
        sign="[INFO] ",
        # The line for one class goes on, with the time that it took.
        summary=r"(?:\[\w+\] )?(?:Tests are skipped\.|Tests run: %d, Failures: %d, "
        r"Errors: %d, Skipped: %d(?:, Flakes: %d)?)$",
        ran="run: %d",
        skipped="Skipped: %d",
        ran_includes_skipped=True,
        extra_failure=r"\[ERROR\] (?:[\w.]*\.)?[A-Z]\w* +(?:-- )?Time elapsed",
    ),
    "junit console": _TestRunner(
        sign=" tests successful ",
        summary=r"\[ +%d tests \w+ +\]$",
        ran="%d tests (?:successful|failed)",
        skipped="%d tests (?:skipped|aborted)",
    ),
    "minitest, test-unit": _TestRunner(
        sign=" assertions, ",
        summary="%d (?:runs|tests), %d assertions, .{1,200}",
        ran="%d (?:runs|tests)",
        skipped="%d (?:skips|pendings|omissions)",
        ran_includes_skipped=True,
    ),
    "rspec": _TestRunner(
        sign=" example",
        summary="%d examples?, %d failures?(?:, %d pending)?",
        ran="%d example",
        ran_includes_skipped=True,
    ),
    "dotnet test": _TestRunner(
        sign="Test run for ",
        summary=r"\w+! +- Failed: .{1,80}, Total:| +(?:Passed|Failed|Skipped): %d$",
        ran="(?:Passed|Failed): +%d",
        skipped="Skipped: +%d",
    ),
    "dotnet test, on Microsoft.Testing.Platform": _TestRunner(
        sign="Test run summary: ",
        summary="  (?:failed|succeeded|skipped): %d$",
        ran="(?:failed|succeeded): %d",
        skipped="skipped: %d",
    ),
    "any that found no tests": _TestRunner(
        sign="o test",
        summary=r"(?:Error: |\[INFO\] )?No tests? (?:found|files found|matches|to run"
        "|is available)|testing: warning: no tests to run",
    ),
}

# What may come before a runner's line: "packages/api test: " from pnpm, "api:test: "
# from turbo, or the codes with which a progress line erases itself.
_PREFIX = r"(?:[^\s:]++[ :][a-z]\S*: )?(?:\x1b\[\d?[AK]){0,4}"


def read_counts(output: str) -> Counts | None:
    """The sum of the output's test summaries. None if it has none that we know."""
    text = without_colours(output).replace("\r", "\n")
    runners = [runner for runner in _RUNNERS.values() if runner.sign in text]
    if not runners:
        return None
    lines = _known_lines(text, runners)
    unquoted = lines
    for runner in runners:
        unquoted = _without_quoted_output(unquoted, runner)
    found = []
    for runner in runners:
        if summary := _matching(runner.summary, unquoted):
            extra_failures = _matching(runner.extra_failure, lines).count("\n")
            found.append(_counts(summary, runner, extra_failures))
    if not found:
        return None
    return Counts(sum(each.ran for each in found), sum(each.skipped for each in found))


def _known_lines(text: str, runners: list[_TestRunner]) -> str:
    """The lines that mean something to these runners, without their prefixes.

    This is the only search of the whole output, which may be megabytes long.
    """
    patterns = []
    for runner in runners:
        patterns += [runner.summary, runner.extra_failure, runner.failures_heading]
    return _matching("|".join(patterns), f"\n{text}", prefix=_PREFIX)


def _without_quoted_output(lines: str, runner: _TestRunner) -> str:
    """The lines, less those from the first failure to the last failed summary.

    A failed test's output may hold whole runs, so no earlier summary is surely real.
    """
    heading = _at_line_start(runner.failures_heading).search(lines)
    if not heading:
        return lines
    end = heading.start()
    for summary in _at_line_start(runner.failed_summary).finditer(lines, end):
        end = summary.start()
    return lines[: heading.start()] + lines[end:]


def _counts(summary: str, runner: _TestRunner, extra_failures: int) -> Counts:
    ran = _add_up(runner.ran, summary) - extra_failures
    skipped = _add_up(runner.skipped, summary)
    if runner.ran_includes_skipped:
        ran -= skipped
    return Counts(max(ran, 0), skipped)


def _add_up(pattern: str, summary: str) -> int:
    matches = re.findall(pattern.replace("%d", r"(\d{1,9})"), summary)
    return sum(map(int, matches)) if "%d" in pattern else len(matches)


def _matching(pattern: str, lines: str, prefix: str = "") -> str:
    """What the pattern matches at the start of each line, each after a newline."""
    return "\n".join(["", *_at_line_start(pattern, prefix).findall(lines)])


def _at_line_start(pattern: str, prefix: str = "") -> re.Pattern[str]:
    # `re` skips ahead to a newline, whereas it would try `^` at every character.
    pattern = pattern.replace("%d", r"\d{1,9}")
    return re.compile(rf"\n(?=.){prefix}({pattern})", re.MULTILINE)
