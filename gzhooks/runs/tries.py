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
from gzhooks.flags.fingerprint import (
    LOADED_UNASKED,
    fingerprint,
    first_edited_line,
    key_of,
)
from gzhooks.flags.languages import is_test_path
from gzhooks.ledger.committed import added_lines
from gzhooks.ledger.validate import intact_entry
from gzhooks.pipeline.events import (
    Check,
    Completed,
    Counts,
    Event,
    Evidence,
    FileHashes,
    Flag,
    Level,
    StageCompleted,
    Tried,
)
from gzhooks.pipeline.history import verifications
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
    if any(_failed_checks(work, each) for each in (*earlier, evidence)):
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
    if not _says_why(flags):
        flags += _fewer_tests(inspection, earlier, evidence.commands)
    return replace(evidence, flags=tuple(flag.bare for flag in flags))


def _earlier_tries(work: Work) -> list[Evidence]:
    """The evidence of each of this run's verifications, oldest first."""
    found = verifications(work.session.history(work.obpi_id), this_run=True)
    return [event.evidence for event in found][::-1]


def _failed_checks(work: Work, evidence: Evidence) -> list[Check]:
    """The checks that failed, but for formatters and what could not even be started."""
    return [
        check
        for check in evidence.commands
        if check.exit_code not in (0, NOT_FOUND)
        and check.command not in work.project.config.prepare
    ]


def _named(command: str) -> str:
    return f"`{shortened(one_line(command), _LONGEST_COMMAND)}`"


def _dropped_checks(work: Work, earlier: list[Evidence]) -> Iterator[Flag]:
    """A warning for each check that failed, and that the run no longer has."""
    failed = (check for each in earlier for check in _failed_checks(work, each))
    for command in dict.fromkeys(check.command for check in failed):
        if command not in (*work.checks.every, *work.checks.not_applied):
            message = f"{_named(command)} failed, and is no longer one of the checks"
            yield Flag("check-weakened", "warning", work.brief.ref.path, None, message)


# What changed between two tries


def _passed_by_editing(inspection: Inspection, tries: list[Evidence]) -> Iterator[Flag]:
    """A flag for each test or settings file whose edit turned a failure into a pass.

    An earlier pass counts too, so a later edit to the code does not take the flag away.
    Putting the file back does.
    """
    now = tries[-1].tried
    if now is None:
        return  # No check has failed, so the files need not be read.
    diff = inspection.diff
    # A renamed file's two paths have one key, and the new path is the one to show.
    paths = {key_of(diff, path): path for path in (*inspection.changes, *diff.renames)}
    flags: dict[str, Flag] = {}
    for check, then, passes in _failures(inspection.work, tries):
        edited = [_edited(then, each) for each in passes if each.code == then.code]
        for key in sorted(set().union(*edited) & _edited(then, now)):
            to_old_then = then.tests.get(key, FileHashes()).to_old
            edits_old = now.tests[key].to_old not in ("", to_old_then)
            flag = _editing_flag(diff, check, paths.get(key), edits_old=edits_old)
            if key not in flags or flag.is_warning:
                flags[key] = flag
    yield from flags.values()


def _failures(
    work: Work, tries: list[Evidence]
) -> Iterator[tuple[Check, Tried, list[Tried]]]:
    """Each failure of a check, with the hashes then and at each later pass of it."""
    for number, failure in enumerate(tries):
        if failure.tried is None:
            continue
        later = [each for each in tries[number:] if each.change]
        for check in _failed_checks(work, failure):
            passed = [each for each in later if _has_passed(each, check.command)]
            yield check, failure.tried, [each.tried for each in passed if each.tried]


def _has_passed(evidence: Evidence, command: str) -> bool:
    has_run = any(check.command == command for check in evidence.commands)
    return has_run and command not in evidence.failed_commands


def _edited(earlier: Tried, later: Tried) -> set[str]:
    """The keys of the files that differ between two tries, unless put back."""
    return {key for key, each in later.tests.items() if each != earlier.tests.get(key)}


def _editing_flag(
    diff: Diff, check: Check, path: str | None, *, edits_old: bool
) -> Flag:
    """A warning, or a note if the edit was to new tests or only pleased a linter."""
    file = diff.file(path)
    is_new_file = file and file.before is None and file.name not in LOADED_UNASKED
    adds_tests = is_new_file or (diff.tests and diff.tests.added_tests)
    level: Level = "note"
    if adds_tests and not edits_old:
        edited = "new tests"
    elif path and is_test_path(path) and _is_linter(check):
        edited = "tests"
    else:
        level, edited = "warning", "tests or check settings"
    message = f"{_named(check.command)} failed, and then passed with only "
    message += f"{edited} changed"
    line = first_edited_line(diff, file) if file else None
    return Flag("passed-by-editing-tests", level, path, line, message)


def _is_linter(check: Check) -> bool:
    """Whether the check only lints or checks types, so that tests are mere code."""
    from gzhooks.flags.settings.commands import commands_in

    purposes = {command.purpose for command in commands_in(check.command)}
    return check.tests is None and bool(purposes) and purposes <= {"lint", "types"}


# Counts


class _Earlier(NamedTuple):
    """A check's counts at some earlier time."""

    counts: Counts
    when: str
    # A run that failed may have stopped before it came to what it would skip.
    is_whole: bool
    # The commit that recorded them, if they are a completed run's.
    commit: str | None = None


def _fewer_tests(
    inspection: Inspection, tries: list[Evidence], checks: tuple[Check, ...]
) -> list[Flag]:
    """A warning for each check that runs fewer tests, unless another flag says why."""
    # With `{changed}`, a check runs other tests for each change.
    scripts = inspection.work.checks.scripts.values()
    varying = {script.command for script in scripts if script.files}
    now = {
        check.command: check.tests
        for check in checks
        if check.tests and not check.exit_code and check.command not in varying
    }
    if not now:
        return []
    earlier = []
    for check in (check for each in reversed(tries) for check in each.commands):
        if check.tests:
            then = _Earlier(check.tests, "earlier in this run", not check.exit_code)
            earlier.append((check.command, then))
    earlier += _last_completed_counts(inspection.work, set(now)).items()
    flags: dict[str, Flag] = {}
    for command, then in earlier:
        less = command in now and _how_much_less(inspection, then, now[command])
        if less and not _commits_since_say_why(inspection.work, then.commit):
            message = f"{_named(command)} {less} {then.when}"
            flags.setdefault(
                command, Flag("fewer-tests", "warning", None, None, message)
            )
    return [] if flags and _says_why(inspection.diff.flags) else list(flags.values())


def _says_why(flags: list[Flag]) -> bool:
    """Whether one of these flags would explain fewer tests."""
    return any(flag.kind in _SAYS_WHY_FEWER for flag in flags)


def _commits_since_say_why(work: Work, commit: str | None) -> bool:
    """Whether tests were taken away after this commit, as by a human on the trunk."""
    if commit is None:
        return False
    objects = work.repository.objects
    changes = objects.changes(objects.tree_of(commit), objects.tree_of(work.tree.head))
    return _says_why(Diff(objects, changes, {}).flags)


def _how_much_less(inspection: Inspection, then: _Earlier, now: Counts) -> str | None:
    """A phrase such as "ran 3 tests, against 5", or None if the counts are no worse."""
    if now.ran < then.counts.ran:
        return f"ran {counted(now.ran, 'test')}, against {then.counts.ran:,}"
    more_skipped = now.skipped - then.counts.skipped
    if more_skipped <= 0 or not then.is_whole:
        return None
    # A new test that is skipped is no loss.
    tests = inspection.diff.tests
    if tests and more_skipped <= tests.count_added_cases():
        return None
    if tests and any(test.outer_skips or test.body.skips for test in tests.added_tests):
        return None
    return f"skipped {counted(now.skipped, 'test')}, against {then.counts.skipped:,}"


def _last_completed_counts(work: Work, commands: set[str]) -> dict[str, _Earlier]:
    """Each check's counts in the last completed run in `HEAD` that ran it."""
    found: dict[str, _Earlier] = {}
    completed: set[str] = set()
    # A revert takes a run's events away, but not out of history.
    known = {work.obpi_id, *work.session.state.ids}
    when = "for the last completed run"
    for commit, event in _committed_events(work):
        match event:
            case Completed() if event.id in known:
                completed.add(event.id)
            case StageCompleted(stage="verify") if event.id in completed:
                completed.remove(event.id)
                for check in event.evidence.commands:
                    if check.tests and check.command in commands:
                        then = _Earlier(check.tests, when, not check.exit_code, commit)
                        found.setdefault(check.command, then)
        if len(found) == len(commands):
            break
    return found


def _committed_events(work: Work) -> Iterator[tuple[str, Event]]:
    """The latest events in `HEAD`'s history, newest first, each with its commit."""
    if work.tree.head is None:
        return
    with closing(added_lines(work.project, work.tree.head)) as lines:
        for commit, added in groupby(islice(lines, _MOST_LINES), key=itemgetter(0)):
            entries = [intact_entry(line) for _, line in added]
            yield from ((commit, each.event) for each in reversed(entries) if each)
