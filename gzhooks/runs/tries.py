"""The flags that only a run's earlier tries can show: how its checks came to pass.

Each try from the first failure on records a few hashes of the change, as `Tried`. If a
failure and a later pass have the same hash of the code, only tests or check settings
changed in between. No content is kept, so any clone can tell, with any cache.
"""

from collections.abc import Iterator
from contextlib import closing
from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple

from msgspec.structs import replace

from gzhooks.flags.find import Diff
from gzhooks.flags.fingerprint import UNCHANGED, fingerprint, first_edited_line
from gzhooks.ledger.committed import added_lines
from gzhooks.ledger.validate import intact_entry
from gzhooks.pipeline.events import (
    Check,
    Completed,
    Counts,
    Event,
    Evidence,
    Flag,
    Level,
    StageCompleted,
    Tried,
)
from gzhooks.runs.checks import NOT_FOUND
from gzhooks.runs.inspection import Inspection
from gzhooks.runs.work import Work
from gzhooks.text import counted, one_line, shortened

# How far back in the ledger's history to look for a check's last counts.
_MOST_LINES = 2000
_LONGEST_COMMAND = 60
_SAYS_WHY_FEWER = {"test-removed", "test-skipped", "check-weakened"}


def with_tries(work: Work, evidence: Evidence) -> Evidence:
    """A verification's evidence, with its hashes and, if it passed, its flags."""
    earlier = _earlier_tries(work)
    inspection = Inspection(work)
    if any(_failed_check(work, each) for each in (*earlier, evidence)):
        bases, checks = work.baselines[0].bases, work.checks.every
        tried = fingerprint(inspection.diff, inspection.changes, bases, checks)
        evidence = replace(evidence, tried=tried)
    if evidence.change is None:
        return evidence
    flags = [
        *_dropped_checks(work, earlier),
        *_passed_by_editing(inspection, [*earlier, evidence]),
        *inspection.ignored_sources(),
    ]
    if not any(flag.kind in _SAYS_WHY_FEWER for flag in flags):
        flags += _fewer_tests(inspection, earlier, evidence.commands)
    return replace(evidence, flags=tuple(flag.bare for flag in flags))


def _earlier_tries(work: Work) -> list[Evidence]:
    """The evidence of each of this run's verifications, oldest first."""
    tries: list[Evidence] = []
    for entry in work.session.history(work.obpi_id).path:
        if entry.event.begins_run:
            tries = []
        elif isinstance(entry.event, StageCompleted) and entry.event.stage == "verify":
            tries.append(entry.event.evidence)
    return tries


def _failed_check(work: Work, evidence: Evidence) -> Check | None:
    """The check that failed, unless it is a formatter or could not even be started."""
    check = evidence.failed_check
    if check is None or check.exit_code == NOT_FOUND:
        return None
    return None if check.command in work.project.config.prepare else check


def _named(command: str) -> str:
    return f"`{shortened(one_line(command), _LONGEST_COMMAND)}`"


def _dropped_checks(work: Work, earlier: list[Evidence]) -> Iterator[Flag]:
    """A warning for each check that failed, and that the run no longer has."""
    failed = filter(None, (_failed_check(work, each) for each in earlier))
    for command in dict.fromkeys(check.command for check in failed):
        if command not in work.checks.every:
            message = f"{_named(command)} failed, and is no longer one of the checks"
            yield Flag("check-weakened", "warning", work.brief.ref.path, None, message)


# What changed between two tries


def _passed_by_editing(inspection: Inspection, tries: list[Evidence]) -> Iterator[Flag]:
    """A flag for each test or settings file whose edit turned a failure into a pass.

    An earlier pass counts too, so a later edit to the code does not take the flag away.
    Putting the file back does.
    """
    now = tries[-1].tried
    flags: dict[str, Flag] = {}
    for number, failure in enumerate(tries):
        check, then = _failed_check(inspection.work, failure), failure.tried
        if not (check and then and now):
            continue
        passes = [each.tried for each in tries[number:] if each.change and each.tried]
        edited = [_edited(then, each) for each in passes if each.code == then.code]
        for path in sorted(set().union(*edited) & _edited(then, now)):
            _, old_part_then = then.tests.get(path, UNCHANGED)
            _, old_part_now = now.tests[path]
            edits_old = old_part_now not in ("", old_part_then)
            flag = _editing_flag(inspection.diff, check, path, edits_old=edits_old)
            if path not in flags or flag.level == "warning":
                flags[path] = flag
    yield from flags.values()


def _edited(earlier: Tried, later: Tried) -> set[str]:
    """The files that differ between two tries, less those that were put back."""
    return {
        path
        for path, hashes in later.tests.items()
        if hashes != earlier.tests.get(path)
    }


def _editing_flag(diff: Diff, check: Check, path: str, *, edits_old: bool) -> Flag:
    file = diff.file(path)
    is_new_file = file and file.before is None and file.name != "conftest.py"
    adds_tests = is_new_file or (diff.tests and diff.tests.added_tests)
    level: Level = "note" if adds_tests and not edits_old else "warning"
    what = "tests that are new" if level == "note" else "tests or check settings"
    message = (
        f"{_named(check.command)} failed, and then passed with only {what} changed"
    )
    line = first_edited_line(diff, file) if file else None
    return Flag("passed-by-editing-tests", level, path or None, line, message)


# Counts


class _Earlier(NamedTuple):
    """A check's counts at some earlier time."""

    counts: Counts
    when: str
    # A run that failed may have stopped before it came to what it would skip.
    is_whole: bool


def _fewer_tests(
    inspection: Inspection, tries: list[Evidence], checks: tuple[Check, ...]
) -> list[Flag]:
    """A warning for each check that runs fewer tests, unless another flag says why."""
    now = {check.command: check.tests for check in checks if check.tests}
    if not now:
        return []
    earlier = [
        (
            check.command,
            _Earlier(check.tests, "earlier in this run", not check.exit_code),
        )
        for evidence in reversed(tries)
        for check in evidence.commands
        if check.tests
    ]
    for command, counts in _last_completed_counts(inspection.work, set(now)).items():
        earlier.append((command, _Earlier(counts, "for the last completed run", True)))
    flags: dict[str, Flag] = {}
    for command, then in earlier:
        less = command in now and _how_much_less(inspection, then, now[command])
        if less:
            message = f"{_named(command)} {less} {then.when}"
            flags.setdefault(
                command, Flag("fewer-tests", "warning", None, None, message)
            )
    if flags and any(flag.kind in _SAYS_WHY_FEWER for flag in inspection.diff.flags):
        return []
    return list(flags.values())


def _how_much_less(inspection: Inspection, then: _Earlier, now: Counts) -> str | None:
    """The start of a sentence that compares the counts, if they are worse now."""
    if now.ran < then.counts.ran:
        return f"ran {counted(now.ran, 'test')}, against {then.counts.ran:,}"
    more_skipped = now.skipped - then.counts.skipped
    if more_skipped <= 0 or not then.is_whole:
        return None
    # A test that is skipped from birth is no loss.
    tests = inspection.diff.tests
    if tests and more_skipped <= tests.count_added_cases():
        return None
    if tests and any(test.outer_skips or test.body.skips for test in tests.added_tests):
        return None
    return f"skipped {counted(now.skipped, 'test')}, against {then.counts.skipped:,}"


def _last_completed_counts(work: Work, commands: set[str]) -> dict[str, Counts]:
    """Each check's counts in the last completed run in `HEAD` that ran it."""
    found: dict[str, Counts] = {}
    completed: set[str] = set()
    # A revert takes a run's events away, but not out of history.
    known = {work.obpi_id, *work.session.state.ids}
    for event in _committed_events(work):
        match event:
            case Completed() if event.id in known:
                completed.add(event.id)
            case StageCompleted(stage="verify") if event.id in completed:
                completed.remove(event.id)
                for check in event.evidence.commands:
                    if check.tests and check.command in commands:
                        found.setdefault(check.command, check.tests)
        if len(found) == len(commands):
            break
    return found


def _committed_events(work: Work) -> Iterator[Event]:
    """The latest events that commits have added to the ledger, newest first."""
    if work.tree.head is None:
        return
    with closing(added_lines(work.project, work.tree.head)) as lines:
        for _, of_commit in groupby(islice(lines, _MOST_LINES), key=itemgetter(0)):
            entries = [intact_entry(line) for _, line in of_commit]
            yield from (entry.event for entry in reversed(entries) if entry)
